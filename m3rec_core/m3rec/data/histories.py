"""The action streams of a batch of players, and the points in them at which a model predicts."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Ints, expand_ranges
from m3rec_core.data.indexing import search_row_ends
from m3rec_core.data.time_series import Sequences
from m3rec_core.players import Players


@dataclass(frozen=True)
class PredictionPoints:
    """The points in players' histories at which to predict. Every field is [points]."""

    row: Ints  # the player's index in the batch
    day: Ints  # the other streams are read up to the end of this day
    history_length: Ints  # the number of actions in the task's own stream before the point


@dataclass(frozen=True)
class Histories:
    """Several streams of actions per player.

    The first streams are the tasks' sequences. Each task that predicts players adds a stream of the
    actions that targeted the player.
    """

    actions: Sequences  # stream s of player p is the row s * players + p
    first_day: Ints  # [players]

    @classmethod
    def from_players(cls, players: Players) -> Histories:
        """Collect the streams of `players`."""
        streams = [*players.tasks.values(), *players.received.values()]
        return cls(Sequences.concat(streams), players.first_day)

    def locate_points(self, stream: int, rows: Ints, day: int) -> PredictionPoints:
        """Return the points at the end of `day` in `stream`, for the players at `rows`."""
        days = np.full(len(rows), day)
        starts, ends = self.find_ranges(np.array([stream]), rows, days)
        return PredictionPoints(rows, days, (ends - starts)[:, 0])

    def find_windows(
        self, stream: int, points: PredictionPoints, max_length: int
    ) -> tuple[Ints, Ints]:
        """Return the [positions] indices into `actions` of the windows, and their [points] lengths.

        A window holds the newest `max_length` actions of `stream` before one of `points`.
        """
        starts = self.actions.offsets[stream * len(self.first_day) + points.row]
        ends = starts + points.history_length
        lengths = np.minimum(points.history_length, max_length)
        return expand_ranges(ends - lengths, lengths), lengths

    def find_ranges(self, streams: Ints, rows: Ints, days: Ints) -> tuple[Ints, Ints]:
        """Return the [rows, streams] start and end indices into `actions`.

        Range (i, j) holds the actions of player `rows[i]` in `streams[j]` up to `days[i]`.
        """
        stream_rows = rows[:, None] + streams * len(self.first_day)
        offsets = self.actions.offsets
        ends = search_row_ends(
            offsets, self.actions.day, stream_rows.ravel(), np.repeat(days, len(streams))
        )
        return offsets[stream_rows], ends.reshape(stream_rows.shape)
