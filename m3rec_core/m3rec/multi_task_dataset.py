"""The datasets of all tasks, and the batches that make up each training step."""

from collections.abc import Iterator

import numpy as np

from m3rec_core.m3rec.data.batches import WeightedBatch
from m3rec_core.m3rec.data.cutoff_schedule import CutoffSchedule
from m3rec_core.m3rec.data.embedding_index import EmbeddingIndex
from m3rec_core.m3rec.data.group_batches import iter_group_batches
from m3rec_core.m3rec.data.histories import Histories
from m3rec_core.m3rec.data.task_dataset import TaskDataset
from m3rec_core.m3rec.data.task_spec import MAIN_TASK_INDEX, build_task_specs
from m3rec_core.m3rec.variants import select_variant
from m3rec_core.players import Players
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TargetType, TaskConfig


class MultiTaskDataset:
    """The training data of `players` in all `tasks`, for the model that `config` describes."""

    def __init__(self, players: Players, tasks: dict[str, TaskConfig], config: M3RecConfig) -> None:
        self.players = players
        self.tasks = tasks
        self.config = config
        self.variant = select_variant(config)
        self.specs = build_task_specs(tasks)
        self.embedding_indexes = _build_embedding_indexes(players, tasks)
        self.schedule = CutoffSchedule.from_players(players)
        self.task_datasets = self.build_task_datasets(players, self.schedule)

    def build_task_datasets(self, players: Players, schedule: CutoffSchedule) -> list[TaskDataset]:
        """Return each task's dataset for `players` and `schedule`, with these embedding indexes."""
        histories = Histories.from_players(players)
        datasets = []
        for spec, actions in zip(self.specs, players.tasks.values(), strict=True):
            input_builder = self.variant.input_builder_class(
                spec, self.embedding_indexes[spec.target_type], histories, self.config
            )
            datasets.append(
                self.variant.dataset_class(
                    input_builder, actions, schedule, self.variant.column_selector
                )
            )
        return datasets

    def iter_steps(
        self, trained_through_day: int | None, step_limits: list[int], rng: np.random.Generator
    ) -> Iterator[list[WeightedBatch]]:
        """Yield the batches of each training step. A tower with weight 0 or no labels has none.

        Args:
            trained_through_day: The last day that the weights were trained on, or None.
            step_limits: Task i takes part in the first `step_limits[i]` steps. The list is read at
                every step, so the caller can lower a limit to stop a task early.
            rng: The generator that draws the examples and the softmax columns.
        """
        batch_iterators = [
            dataset.iter_batches(trained_through_day, rng) for dataset in self.task_datasets
        ]
        main_dataset = self.task_datasets[MAIN_TASK_INDEX]
        batch_iterators.append(
            iter_group_batches(main_dataset, self.players.group, trained_through_day, rng)
        )
        weights = [self.config.task_weights.get(name, 1) for name in self.tasks]
        weights.append(self.config.group_weight)

        step = 0
        while step < max(step_limits):
            batches = []
            for tower_index in self._list_active_towers(step, step_limits):
                if weights[tower_index] == 0:
                    continue
                batch = next(batch_iterators[tower_index], None)
                if batch is not None and len(batch.labels) > 0:
                    batches.append(WeightedBatch(tower_index, weights[tower_index], batch))
            yield batches
            step += 1

    def _list_active_towers(self, step: int, step_limits: list[int]) -> list[int]:
        tower_indices = [index for index, limit in enumerate(step_limits) if step < limit]
        is_group_step = step % self.variant.group_interval_steps == 0
        if is_group_step and MAIN_TASK_INDEX in tower_indices:
            group_tower_index = len(self.tasks)
            tower_indices.append(group_tower_index)
        return tower_indices


def _build_embedding_indexes(
    players: Players, tasks: dict[str, TaskConfig]
) -> dict[TargetType, EmbeddingIndex]:
    indexes = {}
    for target_type in dict.fromkeys(task.predicts for task in tasks.values()):
        sequences = [players.tasks[name] for name in tasks if tasks[name].predicts == target_type]
        indexes[target_type] = EmbeddingIndex.from_sequences(sequences, players.cutoff_day)
    return indexes
