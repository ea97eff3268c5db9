"""The feature vector of a player at a cutoff day, which both training and scoring use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints, find_positions
from m3rec_core.data.time_series import DailySeries
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.features.moments import (
    RECENCY_FEATURES,
    STATISTIC_COUNT,
    STATISTIC_TEMPLATES,
    fill_vectors,
)
from m3rec_core.features.series import SeriesSchema


@dataclass(frozen=True)
class FeatureSchema:
    """The columns of a feature vector: `RECENCY_FEATURES`, then the statistics of each series.

    A series' position in `series_indices` is its slot.
    """

    series_indices: Ints  # [slots]: indices in a `SeriesSchema`
    is_forward_filled: Bools  # [slots]

    @classmethod
    def from_series(cls, series_schema: SeriesSchema, series_indices: Ints) -> FeatureSchema:
        """Return the schema that summarizes the `series_indices` of `series_schema`."""
        return cls(series_indices, series_schema.is_forward_filled(series_indices))

    @classmethod
    def from_union(cls, schemas: Sequence[FeatureSchema]) -> FeatureSchema:
        """Return the schema with every series of `schemas`, in order of first appearance."""
        is_forward_filled: dict[int, bool] = {}
        for schema in schemas:
            is_forward_filled.update(
                zip(schema.series_indices, schema.is_forward_filled, strict=True)
            )
        return cls(
            series_indices=np.fromiter(is_forward_filled, np.int64),
            is_forward_filled=np.fromiter(is_forward_filled.values(), bool),
        )

    @property
    def feature_count(self) -> int:
        """The length of a vector."""
        return len(RECENCY_FEATURES) + len(self.series_indices) * STATISTIC_COUNT

    def find_columns(self, requested: FeatureSchema) -> Ints:
        """Return the column in this schema of each feature of `requested`, or -1."""
        slots = find_positions(requested.series_indices, self.series_indices)[:, None]
        columns = len(RECENCY_FEATURES) + slots * STATISTIC_COUNT + np.arange(STATISTIC_COUNT)
        return np.append(np.arange(len(RECENCY_FEATURES)), np.where(slots < 0, -1, columns))

    def get_feature_names(self, series_schema: SeriesSchema, items: Vocabulary) -> list[str]:
        """Return each feature's published name, from the names in `series_schema` and `items`."""
        feature_names = list(RECENCY_FEATURES)
        for series_index in self.series_indices:
            series_name = series_schema.get_name(series_index, items)
            feature_names.extend(template.format(series_name) for template in STATISTIC_TEMPLATES)
        return feature_names

    def compute_sample_vectors(self, daily: DailySeries, rows: Ints, cutoff_days: Ints) -> Floats:
        """Return the [samples, features] vectors of the players `rows` of `daily`.

        Sample i describes player `rows[i]` at the end of `cutoff_days[i]`. It is all zeros if that
        day precedes the player's first day.
        """
        all_series = np.arange(self.series_indices.max(initial=0) + 1)
        vectors = np.zeros((len(rows), self.feature_count), np.float32)
        # Fixed dtypes, read-only like arrays from Arrow, so that numba compiles one signature.
        fill_vectors(
            offsets=_to_read_only(daily.offsets, np.int64),
            day=_to_read_only(daily.day, np.int32),
            series=_to_read_only(daily.series, np.int32),
            value=_to_read_only(daily.value, np.float64),
            series_slots=find_positions(all_series, self.series_indices),
            is_forward_filled=_to_read_only(self.is_forward_filled, np.bool_),
            rows=_to_read_only(rows, np.int64),
            cutoff_days=_to_read_only(cutoff_days, np.int64),
            sample_order=np.lexsort((cutoff_days, rows)),
            vectors=vectors,
        )
        return vectors

    def compute_player_vectors(self, daily: DailySeries, cutoff_day: int) -> Floats:
        """Return the [players, features] vectors of all players of `daily` at `cutoff_day`."""
        rows = np.arange(len(daily))
        return self.compute_sample_vectors(daily, rows, np.full(len(rows), cutoff_day))


def _to_read_only(array: np.ndarray, dtype: type) -> np.ndarray:
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
