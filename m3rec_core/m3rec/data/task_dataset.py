"""The training batches of one task.

`NextDayDataset` trains on what a run predicts: each player's next active day, from all that was
known at an earlier cutoff day. `NextActionDataset` is the paper's objective: it predicts each
action from those before it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from m3rec_core.data.arrays import Ints, expand_ranges
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.time_series import Sequences
from m3rec_core.evaluation.labels import NextDayLabels
from m3rec_core.m3rec.data.batches import BatchLabels, TrainingBatch
from m3rec_core.m3rec.data.cutoff_schedule import CutoffSchedule
from m3rec_core.m3rec.data.embedding_index import OOV_INDEX
from m3rec_core.m3rec.data.histories import PredictionPoints
from m3rec_core.m3rec.data.inputs import InputBuilder
from m3rec_core.m3rec.data.popularity import PopularitySnapshot, iter_popularity_snapshots
from m3rec_core.m3rec.data.softmax_columns import ColumnSelector, SoftmaxColumns

MAX_BASKET_SIZE = 256
MAX_HOLDOUT_EXAMPLES = 2048
HOLDOUT_BATCH_SIZE = 512
RUNS_PER_BATCH = 32
"""A next-action batch consists of about this many runs of consecutive examples."""


class TaskDataset(ABC):
    """One task's examples.

    The next-day sampling is in this base class because the group task uses it with either subclass.
    """

    def __init__(
        self,
        input_builder: InputBuilder,
        actions: Sequences,
        schedule: CutoffSchedule,
        column_selector: ColumnSelector,
    ) -> None:
        self.input_builder = input_builder
        self.actions = actions
        self.schedule = schedule
        self.config = input_builder.config
        self.day_baskets = Baskets.from_days(actions, input_builder.spec.repeats)
        self._column_selector = column_selector
        self._next_day_labels = NextDayLabels(
            self.day_baskets, input_builder.histories.first_day, schedule.label_window_days
        )

    @property
    @abstractmethod
    def example_count(self) -> int:
        """The number of examples in one epoch."""

    @abstractmethod
    def get_popularity(self, cutoff_day: int) -> PopularitySnapshot:
        """Return the popularity for the examples at `cutoff_day`, a day of the schedule."""

    @abstractmethod
    def iter_batches(
        self, trained_through_day: int | None, rng: np.random.Generator
    ) -> Iterator[TrainingBatch]:
        """Yield batches without end, or none if the task has no examples.

        `trained_through_day` is the last day that the weights were trained on, or None.
        """

    @abstractmethod
    def build_holdout_batches(
        self, cutoff_day: int, rng: np.random.Generator
    ) -> list[TrainingBatch]:
        """Return a sample of the examples after `cutoff_day`, a day of the schedule."""

    @property
    def latest_popularity(self) -> PopularitySnapshot:
        """The popularity on the last day of the schedule."""
        return self.get_popularity(self.schedule.days[-1])

    def sample_next_day_baskets(
        self, trained_through_day: int | None, rng: np.random.Generator
    ) -> Iterator[tuple[int, Ints]]:
        """Yield random cutoff days, each with a batch of the `day_baskets` that are its labels.

        With a `trained_through_day`, at least half of the draws go to the cutoff days whose label
        windows lie mostly after it.
        """
        cutoff_days = self.schedule.days[:-1]
        label_baskets = [self._next_day_labels.find_baskets(day) for day in cutoff_days]
        weights = np.array([len(baskets) for baskets in label_baskets], float)
        if not weights.any():
            return
        if trained_through_day is not None:
            is_new = cutoff_days > trained_through_day - self.schedule.label_window_days / 2
            if weights[is_new].any():
                weights[is_new] *= 1 + weights.sum() / weights[is_new].sum()
        probabilities = weights / weights.sum()
        while True:
            day_index = rng.choice(len(cutoff_days), p=probabilities)
            baskets = label_baskets[day_index]
            batch_size = min(self.config.batch_size, len(baskets))
            yield int(cutoff_days[day_index]), rng.choice(baskets, batch_size, replace=False)

    def build_next_day_labels(self, basket_indices: Ints) -> BatchLabels:
        """Return the labels of the `day_baskets` at `basket_indices`, with one point per basket.

        A basket's total weight is the square root of its size: a large basket is more informative
        than a small one, but not in proportion.
        """
        targets, sizes = self.day_baskets.gather_targets(basket_indices, MAX_BASKET_SIZE)
        return BatchLabels(
            point=np.repeat(np.arange(len(basket_indices)), sizes),
            target=targets,
            weight=np.repeat(sizes**-0.5, sizes),
        )

    def select_columns(
        self, labels: BatchLabels, popularity: PopularitySnapshot, rng: np.random.Generator
    ) -> SoftmaxColumns:
        """Return the softmax columns for a batch with `labels`, on a day with `popularity`."""
        label_rows = self.input_builder.embedding_index.find_rows(labels.target)
        return self._column_selector(label_rows, popularity, self.config.negatives, rng)

    def _assemble_batch(
        self,
        points: PredictionPoints,
        labels: BatchLabels,
        popularity: PopularitySnapshot,
        rng: np.random.Generator,
    ) -> TrainingBatch:
        columns = self.select_columns(labels, popularity, rng)
        inputs = self.input_builder.build_inputs(points, popularity, columns.table_rows)
        return TrainingBatch(inputs, labels, columns)

    def _iter_popularity(self, days: Ints) -> Iterator[PopularitySnapshot]:
        baskets = self.day_baskets
        embedding_index = self.input_builder.embedding_index
        targets, sizes = baskets.gather_targets(baskets.day_order, MAX_BASKET_SIZE)
        action_days = np.repeat(baskets.day[baskets.day_order], sizes)
        action_rows = embedding_index.find_rows(targets)
        has_embedding = action_rows != OOV_INDEX
        return iter_popularity_snapshots(
            days, action_days[has_embedding], action_rows[has_embedding], len(embedding_index)
        )


class NextDayDataset(TaskDataset):
    """An example is a player at a cutoff day, labeled with the basket of their next active day."""

    @property
    def example_count(self) -> int:
        return len(self.day_baskets)

    def get_popularity(self, cutoff_day: int) -> PopularitySnapshot:
        return self._popularity_by_day[cutoff_day]

    def iter_batches(
        self, trained_through_day: int | None, rng: np.random.Generator
    ) -> Iterator[TrainingBatch]:
        for cutoff_day, basket_indices in self.sample_next_day_baskets(trained_through_day, rng):
            yield self.build_batch(cutoff_day, basket_indices, rng)

    def build_holdout_batches(
        self, cutoff_day: int, rng: np.random.Generator
    ) -> list[TrainingBatch]:
        chunks = _sample_holdout_chunks(self._next_day_labels.find_baskets(cutoff_day), rng)
        return [self.build_batch(cutoff_day, basket_indices, rng) for basket_indices in chunks]

    def build_batch(
        self, cutoff_day: int, basket_indices: Ints, rng: np.random.Generator
    ) -> TrainingBatch:
        """Return the batch that predicts the `day_baskets` at `basket_indices` on `cutoff_day`."""
        points = self.input_builder.locate_points(self.day_baskets.row[basket_indices], cutoff_day)
        labels = self.build_next_day_labels(basket_indices)
        return self._assemble_batch(points, labels, self.get_popularity(cutoff_day), rng)

    @cached_property
    def _popularity_by_day(self) -> dict[int, PopularitySnapshot]:
        days = self.schedule.days
        return dict(zip(days.tolist(), self._iter_popularity(days), strict=True))


class NextActionDataset(TaskDataset):
    """An example is a prefix of a sequence, labeled with the actions at the next timestamp."""

    @cached_property
    def timestamp_baskets(self) -> Baskets:
        """The actions, grouped by player and timestamp."""
        return Baskets.from_timestamps(self.actions)

    @property
    def example_count(self) -> int:
        return len(self.timestamp_baskets)

    def get_popularity(self, cutoff_day: int) -> PopularitySnapshot:
        # Popularity is not an input here. It only selects softmax columns, so one day is enough.
        return self._final_popularity

    def iter_batches(
        self, trained_through_day: int | None, rng: np.random.Generator
    ) -> Iterator[TrainingBatch]:
        examples = np.flatnonzero(self.timestamp_baskets.history_length > 0)
        if len(examples) == 0:
            return
        batch_size = self.config.batch_size
        while True:
            shuffled = _shuffle_runs(examples, max(batch_size // RUNS_PER_BATCH, 1), rng)
            for basket_indices in _split_chunks(shuffled, batch_size):
                yield self.build_batch(basket_indices, rng)

    def build_holdout_batches(
        self, cutoff_day: int, rng: np.random.Generator
    ) -> list[TrainingBatch]:
        baskets = self.timestamp_baskets
        examples = np.flatnonzero((baskets.day > cutoff_day) & (baskets.history_length > 0))
        chunks = _sample_holdout_chunks(examples, rng)
        return [self.build_batch(basket_indices, rng) for basket_indices in chunks]

    def build_batch(self, basket_indices: Ints, rng: np.random.Generator) -> TrainingBatch:
        """Return the batch that predicts the `timestamp_baskets` at `basket_indices`."""
        baskets = self.timestamp_baskets
        points = PredictionPoints(
            row=baskets.row[basket_indices],
            day=baskets.day[basket_indices],
            history_length=baskets.history_length[basket_indices],
        )
        targets, sizes = baskets.gather_targets(basket_indices, MAX_BASKET_SIZE)
        labels = BatchLabels(
            point=np.repeat(np.arange(len(basket_indices)), sizes),
            target=targets,
            weight=np.ones(len(targets)),
        )
        return self._assemble_batch(points, labels, self._final_popularity, rng)

    @cached_property
    def _final_popularity(self) -> PopularitySnapshot:
        return next(self._iter_popularity(self.schedule.days[-1:]))


def _sample_holdout_chunks(examples: Ints, rng: np.random.Generator) -> list[Ints]:
    sample = np.sort(rng.permutation(examples)[:MAX_HOLDOUT_EXAMPLES])
    return list(_split_chunks(sample, HOLDOUT_BATCH_SIZE))


def _shuffle_runs(examples: Ints, run_length: int, rng: np.random.Generator) -> Ints:
    """Shuffle `examples` in runs of `run_length`, so that the graphs of a batch share nodes."""
    starts = rng.permutation(np.arange(0, len(examples), run_length))
    return examples[expand_ranges(starts, np.minimum(run_length, len(examples) - starts))]


def _split_chunks(examples: Ints, chunk_size: int) -> Iterator[Ints]:
    for start in range(0, len(examples), chunk_size):
        yield examples[start : start + chunk_size]
