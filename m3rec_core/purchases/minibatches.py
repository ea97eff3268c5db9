"""Sample new cutoff days and labels for each minibatch (the paper's sections III.C and III.D)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints, select_largest
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.decay import compute_decay
from m3rec_core.evaluation.labels import NextDayLabels
from m3rec_core.features.series import SeriesSchema
from m3rec_core.features.vectors import FeatureSchema
from m3rec_core.players import Players
from m3rec_core.purchases.estimator import EstimatorSchema

SAMPLING_HALF_LIFE_DAYS = 90
"""The half-life, by age, of a basket's sampling weight."""
MAX_OUTPUT_ITEMS = 256
"""The most items that a minibatch labels. A tree's leaf stores an output index in one byte."""
MAX_FEATURE_ITEMS = 64
"""The most items whose daily series a minibatch summarizes."""


@dataclass(frozen=True)
class Minibatch:
    """Training samples, each of one player at one cutoff day."""

    schema: EstimatorSchema
    vectors: Floats  # [samples, features]
    labels: csr_array  # [samples, outputs]: 1 for each item bought on the next purchase day

    @property
    def base_rates(self) -> Floats:
        """[outputs]: the mean label."""
        return self.labels.mean(axis=0).astype(np.float32)


def sample_cutoffs(
    labels: NextDayLabels, max_samples: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Return up to `max_samples` distinct baskets of `labels`, and a cutoff day that each labels.

    A basket's weight is proportional to the number of cutoff days that it labels, which matches
    the distribution at scoring time. So a daily buyer has no more weight than a monthly one, and
    the days before a first purchase are sampled too.
    """
    day = labels.baskets.day
    cutoff_counts = labels.cutoff_counts
    if not cutoff_counts.any():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    weights = cutoff_counts * compute_decay(day.max() - day, SAMPLING_HALF_LIFE_DAYS).astype(float)
    basket_indices = np.unique(rng.choice(len(day), max_samples, p=weights / weights.sum()))
    lead_days = rng.integers(1, cutoff_counts[basket_indices], endpoint=True)
    return basket_indices, day[basket_indices] - lead_days


def sample_minibatch(
    payers: Players,
    task: str,
    series_schema: SeriesSchema,
    max_samples: int,
    rng: np.random.Generator,
    schema: EstimatorSchema | None = None,
) -> Minibatch | None:
    """Sample a minibatch, or return None if no player has a purchase after their first day.

    Args:
        payers: The players to sample, with their history up to the training cutoff day.
        task: The purchase task.
        series_schema: The schema of the players' daily series.
        max_samples: The number of draws. A basket that is drawn repeatedly yields one sample.
        rng: The generator for baskets and cutoff days.
        schema: The features and items to use. By default, the sampled labels determine them.
    """
    purchases = payers.tasks[task]
    baskets = Baskets.from_days(purchases)
    next_day_labels = NextDayLabels(baskets, payers.first_day)
    basket_indices, cutoff_days = sample_cutoffs(next_day_labels, max_samples, rng)
    if not len(basket_indices):
        return None
    max_item = max(purchases.target.max(), schema.items.max() if schema else 0)
    labels = baskets.to_csr(int(max_item) + 1)[basket_indices]
    if schema is None:
        schema = _build_schema(labels, payers, series_schema)
    rows = baskets.row[basket_indices]
    vectors = schema.features.compute_sample_vectors(payers.daily, rows, cutoff_days)
    return Minibatch(schema, vectors, labels[:, schema.items])


def _build_schema(
    labels: csr_array, payers: Players, series_schema: SeriesSchema
) -> EstimatorSchema:
    """Select the most frequent items of the [samples, items] `labels`, and the series to read."""
    items = select_largest(labels.sum(axis=0), MAX_OUTPUT_ITEMS)
    # A series without entries may be in the schema only because of events after the cutoff day.
    non_item_series = series_schema.non_item_series
    has_entries = np.isin(non_item_series, payers.daily.series, kind="table")
    item_series = series_schema.get_item_series(items[:MAX_FEATURE_ITEMS])
    series_indices = np.append(non_item_series[has_entries], item_series)
    return EstimatorSchema(
        training_cutoff_day=payers.cutoff_day,
        features=FeatureSchema.from_series(series_schema, series_indices),
        items=items,
    )
