"""A model as a plain record of arrays and configs, which can be stored without pickling."""

from dataclasses import dataclass

import torch

from m3rec_core.data.arrays import Floats
from m3rec_core.m3rec.data.embedding_index import EmbeddingIndex
from m3rec_core.m3rec.data.popularity import PopularitySnapshot
from m3rec_core.m3rec.data.task_spec import build_task_specs
from m3rec_core.m3rec.model import M3Rec
from m3rec_core.m3rec.network.multi_task import MultiTaskNetwork, format_table_weight_name
from m3rec_core.m3rec.variants import select_variant
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TargetType, TaskConfig


@dataclass(frozen=True)
class M3RecCheckpoint:
    """The fields of an `M3Rec`, with the network's state dict in place of the network."""

    config: M3RecConfig
    tasks: dict[str, TaskConfig]
    cutoff_day: int
    trained_through_day: int
    step_counts: tuple[int, ...]
    embedding_indexes: dict[TargetType, EmbeddingIndex]
    popularity: tuple[PopularitySnapshot, ...]
    weights: dict[str, Floats]

    @classmethod
    def from_model(cls, model: M3Rec) -> M3RecCheckpoint:
        """Return a checkpoint that shares its arrays with `model`."""
        return cls(
            config=model.config,
            tasks=model.tasks,
            cutoff_day=model.cutoff_day,
            trained_through_day=model.trained_through_day,
            step_counts=model.step_counts,
            embedding_indexes=model.embedding_indexes,
            popularity=model.popularity,
            weights={name: weight.numpy() for name, weight in model.network.state_dict().items()},
        )

    def to_model(self) -> M3Rec:
        """Return the model, ready for scoring or fine-tuning."""
        return M3Rec(
            config=self.config,
            tasks=self.tasks,
            cutoff_day=self.cutoff_day,
            trained_through_day=self.trained_through_day,
            step_counts=self.step_counts,
            embedding_indexes=self.embedding_indexes,
            popularity=self.popularity,
            network=self._restore_network(),
        )

    def _restore_network(self) -> MultiTaskNetwork:
        state_dict = {name: torch.from_numpy(weight) for name, weight in self.weights.items()}
        # The tables start empty and adopt the stored arrays, which avoids initializing a copy.
        network = select_variant(self.config).create_network(
            build_task_specs(self.tasks), dict.fromkeys(self.embedding_indexes, 0), self.config
        )
        for target_type in self.embedding_indexes:
            table = state_dict[format_table_weight_name(target_type)]
            network.get_table(target_type).weight = torch.nn.Parameter(table)
        network.load_state_dict(state_dict)
        return network.eval()
