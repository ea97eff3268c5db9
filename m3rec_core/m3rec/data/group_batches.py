"""The training batches of the group task, whose labels are those of each group's members."""

from collections.abc import Iterator

import numpy as np

from m3rec_core.data.arrays import Ints
from m3rec_core.m3rec.data.batches import BatchLabels, TrainingBatch
from m3rec_core.m3rec.data.group_inputs import GroupInputBuilder
from m3rec_core.m3rec.data.task_dataset import TaskDataset


def iter_group_batches(
    dataset: TaskDataset,
    player_group: Ints,
    trained_through_day: int | None,
    rng: np.random.Generator,
) -> Iterator[TrainingBatch]:
    """Yield batches without end, or none if there is no group or no example.

    Args:
        dataset: The main task's dataset, whose next-day labels are merged by group.
        player_group: [players], each player's group index or -1.
        trained_through_day: As in `TaskDataset.sample_next_day_baskets`.
        rng: The generator that draws the examples and the softmax columns.
    """
    group_count = int(player_group.max(initial=-1)) + 1
    if group_count == 0:
        return
    builder = GroupInputBuilder.from_members(
        dataset.input_builder, dataset.actions, player_group, group_count
    )
    for cutoff_day, basket_indices in dataset.sample_next_day_baskets(trained_through_day, rng):
        groups, labels = _merge_labels_by_group(
            dataset.build_next_day_labels(basket_indices),
            point_group=player_group[dataset.day_baskets.row[basket_indices]],
        )
        popularity = dataset.get_popularity(cutoff_day)
        columns = dataset.select_columns(labels, popularity, rng)
        inputs, members = builder.build_inputs(groups, cutoff_day, popularity, columns.table_rows)
        yield TrainingBatch(inputs, labels, columns, members)


def _merge_labels_by_group(labels: BatchLabels, point_group: Ints) -> tuple[Ints, BatchLabels]:
    """Return the groups that have labels, and their members' `labels` with one point per group."""
    label_group = point_group[labels.point]
    has_group = label_group >= 0
    groups, point = np.unique(label_group[has_group], return_inverse=True)
    return groups, BatchLabels(point, labels.target[has_group], labels.weight[has_group])
