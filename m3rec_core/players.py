"""The model inputs of a batch of players."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from m3rec_core.data.arrays import Ints
from m3rec_core.data.time_series import DailySeries, GroupAssignments, Sequences


@dataclass(frozen=True)
class Players:
    """A batch of players with their data up to `cutoff_day`. Every field has a row per player."""

    cutoff_day: int
    player: Ints  # [players]: the index in the player vocabulary
    first_day: Ints  # [players]: the day of the first event
    tasks: dict[str, Sequences]  # the players' actions, in the game file's task order
    received: dict[str, Sequences]  # the actions that target them, for each player task
    blocks: Sequences  # the players who blocked them or whom they blocked
    daily: DailySeries
    memberships: GroupAssignments

    @staticmethod
    def concat(batches: Sequence[Players]) -> Players:
        """Return the rows of all `batches`, which share a cutoff day and tasks, in order."""
        return Players(
            cutoff_day=batches[0].cutoff_day,
            player=np.concatenate([batch.player for batch in batches]),
            first_day=np.concatenate([batch.first_day for batch in batches]),
            tasks=_concat_by_task([batch.tasks for batch in batches]),
            received=_concat_by_task([batch.received for batch in batches]),
            blocks=Sequences.concat([batch.blocks for batch in batches]),
            daily=DailySeries.concat([batch.daily for batch in batches]),
            memberships=GroupAssignments.concat([batch.memberships for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.player)

    @cached_property
    def group(self) -> Ints:
        """[players]: the group at `cutoff_day`, or -1."""
        latest_assignments = self.memberships.select_last(1)
        group = np.full(len(self), -1, np.int32)
        group[latest_assignments.row] = latest_assignments.group
        return group

    def select_until(self, cutoff_day: int) -> Players:
        """Return all rows without data after `cutoff_day`. Players who joined later are empty."""
        if cutoff_day >= self.cutoff_day:
            return self
        return self._map_series(lambda series: series.select_until(cutoff_day), cutoff_day)

    def select_joined_by(self, day: int) -> Players:
        """Return the players whose first event is on or before `day`, with all their data."""
        if day >= self.cutoff_day:
            return self
        return self.take_rows(np.flatnonzero(self.first_day <= day))

    def select_known_at(self, cutoff_day: int) -> Players:
        """Return the players who joined by `cutoff_day`, with their data up to that day."""
        return self.select_joined_by(cutoff_day).select_until(cutoff_day)

    def take_rows(self, rows: Ints) -> Players:
        """Return the players at the indices `rows`, in that order."""
        return self._map_series(lambda series: series.take_rows(rows), self.cutoff_day, rows)

    def iter_batches(self, batch_size: int) -> Iterator[Players]:
        """Yield consecutive batches of at most `batch_size` players."""
        for start in range(0, len(self), batch_size):
            yield self.take_rows(np.arange(start, min(start + batch_size, len(self))))

    def _map_series(
        self,
        transform: Callable[[Any], Any],
        cutoff_day: int,
        rows: Ints | slice = slice(None),
    ) -> Players:
        """Apply `transform` to every time series, and select `rows` of the other fields."""
        return Players(
            cutoff_day=cutoff_day,
            player=self.player[rows],
            first_day=self.first_day[rows],
            tasks={name: transform(actions) for name, actions in self.tasks.items()},
            received={name: transform(actions) for name, actions in self.received.items()},
            blocks=transform(self.blocks),
            daily=transform(self.daily),
            memberships=transform(self.memberships),
        )


def sample_shards(shards: Iterable[Players], action_count: int) -> Players:
    """Concatenate whole `shards`, in order, until they contain at least `action_count` actions."""
    selected_shards = []
    remaining_count = action_count
    for players in shards:
        selected_shards.append(players)
        remaining_count -= sum(len(actions.day) for actions in players.tasks.values())
        if remaining_count <= 0:
            break
    return Players.concat(selected_shards)


def _concat_by_task(batches: list[dict[str, Sequences]]) -> dict[str, Sequences]:
    return {name: Sequences.concat([batch[name] for batch in batches]) for name in batches[0]}
