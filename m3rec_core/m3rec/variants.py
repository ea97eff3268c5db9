"""The paper's model and the default model, as two compositions of the same parts."""

from dataclasses import dataclass

from m3rec_core.m3rec.data.inputs import ContextInputBuilder, GraphInputBuilder, InputBuilder
from m3rec_core.m3rec.data.softmax_columns import (
    ColumnSelector,
    select_observed_columns,
    select_table_columns,
)
from m3rec_core.m3rec.data.task_dataset import NextActionDataset, NextDayDataset, TaskDataset
from m3rec_core.m3rec.data.task_spec import TaskSpec
from m3rec_core.m3rec.network.multi_task import MultiTaskNetwork
from m3rec_core.m3rec.network.towers import ContextTower, GraphTower, TaskTower
from m3rec_core.m3rec.weight_tracking import AveragedWeights, LastWeights, WeightTracker
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TargetType


@dataclass(frozen=True)
class ModelVariant:
    """The parts and constants in which the two models differ, apart from their settings."""

    tower_class: type[TaskTower]
    input_builder_class: type[InputBuilder]  # builds the inputs that `tower_class` reads
    dataset_class: type[TaskDataset]
    column_selector: ColumnSelector
    weight_tracker_class: type[WeightTracker]
    embedding_init_scale: float  # relative to 1 / sqrt(dimensions)
    warmup_steps: int  # the step at which the learning rate reaches its full value
    weight_decay: float
    fine_tuning_rate_scale: float  # multiplies the learning rate when fine-tuning
    group_interval_steps: int  # the group task joins one step in this many

    def create_network(
        self, specs: list[TaskSpec], table_sizes: dict[TargetType, int], config: M3RecConfig
    ) -> MultiTaskNetwork:
        """Return a randomly initialized network. The arguments are those of `MultiTaskNetwork`."""
        return MultiTaskNetwork(
            specs, table_sizes, config, self.tower_class, self.embedding_init_scale
        )


PAPER_VARIANT = ModelVariant(
    tower_class=GraphTower,
    input_builder_class=GraphInputBuilder,
    dataset_class=NextActionDataset,
    column_selector=select_table_columns,
    weight_tracker_class=LastWeights,
    embedding_init_scale=1,
    warmup_steps=1,
    weight_decay=0,
    fine_tuning_rate_scale=1,
    group_interval_steps=1,
)

DEFAULT_VARIANT = ModelVariant(
    tower_class=ContextTower,
    input_builder_class=ContextInputBuilder,
    dataset_class=NextDayDataset,
    column_selector=select_observed_columns,
    weight_tracker_class=AveragedWeights,
    embedding_init_scale=0.3,
    warmup_steps=10,
    weight_decay=0.1,
    fine_tuning_rate_scale=0.5,
    group_interval_steps=4,
)


def select_variant(config: M3RecConfig) -> ModelVariant:
    """Return the variant for `config`. No other code in the model reads `config.paper`."""
    return PAPER_VARIANT if config.paper else DEFAULT_VARIANT
