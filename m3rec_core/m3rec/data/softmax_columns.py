"""The selection of the targets in a training batch's full or sampled softmax."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.m3rec.data.embedding_index import OOV_INDEX
from m3rec_core.m3rec.data.popularity import PopularitySnapshot

OOV_COLUMN = 0
MIN_INCLUSION_PROBABILITY = 1e-9


@dataclass(frozen=True)
class SoftmaxColumns:
    """The columns of a softmax. `OOV_COLUMN` represents all targets without their own column."""

    table_rows: Ints  # [columns], ascending
    logit_correction: Floats  # [columns]: minus the log of the column's inclusion probability
    label_column: Ints  # [labels]


type ColumnSelector = Callable[
    [Ints, PopularitySnapshot, int | None, np.random.Generator], SoftmaxColumns
]


def select_observed_columns(
    label_rows: Ints,
    popularity: PopularitySnapshot,
    negative_count: int | None,
    rng: np.random.Generator,
) -> SoftmaxColumns:
    """Select the targets that have an action in the task, or a sample of them.

    Args:
        label_rows: [labels], the table row of each label's target.
        popularity: The task's popularity on the day of the batch.
        negative_count: The approximate sample size. The softmax is not sampled if this is None,
            or if it is at least half of the observed targets.
        rng: The generator that draws the sample.
    """
    observed_rows = popularity.observed_rows
    if negative_count and len(observed_rows) > 2 * negative_count:
        return _sample_columns(label_rows, popularity, negative_count, rng)
    return _build_columns(observed_rows, np.ones(len(observed_rows)), label_rows)


def select_table_columns(
    label_rows: Ints,
    popularity: PopularitySnapshot,
    negative_count: int | None,
    rng: np.random.Generator,
) -> SoftmaxColumns:
    """Select the whole table, as equation 5 does, including targets that only other tasks have.

    With a `negative_count`, this is `select_observed_columns`, whose arguments it shares.
    """
    if negative_count:
        return select_observed_columns(label_rows, popularity, negative_count, rng)
    table_rows = np.arange(1, popularity.table_size)
    return _build_columns(table_rows, np.ones(len(table_rows)), label_rows)


def _sample_columns(
    label_rows: Ints, popularity: PopularitySnapshot, negative_count: int, rng: np.random.Generator
) -> SoftmaxColumns:
    """Select the observed targets that are labels, and draw the others by popularity."""
    observed_rows = popularity.observed_rows
    is_label = np.zeros(popularity.table_size, bool)
    is_label[label_rows] = True
    draw_probabilities = negative_count * popularity.sampling_probabilities
    is_drawn = rng.random(len(observed_rows), np.float32) < draw_probabilities
    selected = np.flatnonzero(is_drawn | is_label[observed_rows])

    # A target is omitted only if it is neither drawn nor a label.
    not_drawn_probability = np.maximum(1 - draw_probabilities[selected], 0)
    not_label_probability = np.exp(-len(label_rows) * popularity.sampling_probabilities[selected])
    inclusion_probability = np.maximum(
        1 - not_drawn_probability * not_label_probability, MIN_INCLUSION_PROBABILITY
    )
    return _build_columns(observed_rows[selected], inclusion_probability, label_rows)


def _build_columns(
    table_rows: Ints, inclusion_probability: Floats, label_rows: Ints
) -> SoftmaxColumns:
    table_rows = np.append(OOV_INDEX, table_rows)
    logit_correction = np.append(0, -np.log(inclusion_probability)).astype(np.float32)
    nearest_column = np.searchsorted(table_rows, label_rows) % len(table_rows)
    label_column = np.where(table_rows[nearest_column] == label_rows, nearest_column, OOV_COLUMN)
    return SoftmaxColumns(table_rows, logit_correction, label_column)
