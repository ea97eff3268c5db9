"""The interface that all signals implement."""

from collections.abc import Iterator
from dataclasses import dataclass

from m3rec_core.data.arrays import Bools, Floats
from m3rec_core.data.catalog import Catalog
from m3rec_core.players import Players
from m3rec_core.scores import Scores
from m3rec_schemas.config.tasks import TargetType, TaskConfig


@dataclass(frozen=True)
class Scope:
    """The task and cutoff day that a signal is fitted for. Lists are for the following day."""

    task: str
    cutoff_day: int
    tasks: dict[str, TaskConfig]  # all tasks of the game, by name
    catalogs: dict[TargetType, Catalog]  # the targets that are known on `cutoff_day`
    group_count: int
    new_days: int  # a target is new for this many days from its release

    @property
    def task_config(self) -> TaskConfig:
        """The config of `task`."""
        return self.tasks[self.task]

    @property
    def target_type(self) -> TargetType:
        """The type of target that `task` predicts."""
        return self.task_config.predicts

    @property
    def catalog(self) -> Catalog:
        """The catalog of `target_type`."""
        return self.catalogs[self.target_type]

    @property
    def size(self) -> int:
        """The number of targets that are known on `cutoff_day`."""
        return len(self.catalog)

    @property
    def player_count(self) -> int:
        """The number of players that are known on `cutoff_day`."""
        return len(self.catalogs["player"])

    @property
    def age_days(self) -> Floats:
        """[targets]: the days from release to the day after `cutoff_day`."""
        return self.cutoff_day + 1 - self.catalog.release_day

    @property
    def is_new(self) -> Bools:
        """[targets]: whether the target is released and less than `new_days` old."""
        return (self.age_days >= 0) & (self.age_days < self.new_days)

    @property
    def sibling_tasks(self) -> list[str]:
        """The names of the other tasks with the same `target_type`."""
        return [
            name
            for name, config in self.tasks.items()
            if name != self.task and config.predicts == self.target_type
        ]


@dataclass(frozen=True)
class Reading:
    """One feature of the ranker, for a batch of players."""

    name: str
    """The feature's name, which must be unique among the readings of all signals."""
    scores: Scores
    reason: str | None = None
    """The `reason` to publish when the readings with this reason raise a target's score most."""
    proposes: int = 0
    """The number of top-scoring targets that become candidates.

    If it is positive, `reason` applies to every target whose score is positive.
    """


class Signal:
    """Learns from the players' state at `scope.cutoff_day`, then scores any batch of them."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def observe(self, players: Players) -> None:
        """Accumulate the statistics of `players`, one shard. It is called once for every shard."""

    def fit(self, sample: Players) -> None:
        """Finish training after the last `observe`. `sample` holds many players at once."""

    def read(self, players: Players) -> Iterator[Reading]:
        """Yield the readings for `players`, with the same names for every batch.

        When a signal produces lists without the ranker, it uses the first reading, whose name is
        published as the rows' `model`.
        """
        raise NotImplementedError
