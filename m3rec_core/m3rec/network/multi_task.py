"""The network of the paper's Figure 2: a tower per task and one for groups, over shared tables."""

import torch
from torch import Tensor, nn

from m3rec_core.m3rec.data.group_inputs import MemberInputs
from m3rec_core.m3rec.data.inputs import ModelInputs
from m3rec_core.m3rec.data.task_spec import MAIN_TASK_INDEX, TaskSpec
from m3rec_core.m3rec.network.layers import MemberAttention
from m3rec_core.m3rec.network.towers import TaskTower, TowerOutput
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TargetType

MAX_DENSE_ROWS = 4096
"""Under a sampled softmax, a larger embedding table gets sparse gradients."""


class MultiTaskNetwork(nn.Module):
    """The embedding tables and the towers. Tower i predicts task i, and the last predicts groups.

    Args:
        specs: The spec of each task. The group tower predicts the first.
        table_sizes: The number of embedding rows for each target type.
        config: The network's shape.
        tower_class: The class of every tower.
        embedding_init_scale: Embeddings start uniform within plus or minus this value divided by
            the square root of `config.dimensions`.
    """

    def __init__(
        self,
        specs: list[TaskSpec],
        table_sizes: dict[TargetType, int],
        config: M3RecConfig,
        tower_class: type[TaskTower],
        embedding_init_scale: float,
    ) -> None:
        super().__init__()
        dimensions = config.dimensions
        bound = dimensions**-0.5 * embedding_init_scale
        self.tables = nn.ModuleDict()
        for target_type, row_count in table_sizes.items():
            self.tables[target_type] = nn.Embedding.from_pretrained(
                torch.empty(row_count, dimensions).uniform_(-bound, bound),
                freeze=False,
                sparse=config.negatives is not None and row_count > MAX_DENSE_ROWS,
            )
        tower_specs = [*specs, specs[MAIN_TASK_INDEX].to_group_spec()]
        self.towers = nn.ModuleList(tower_class(spec, config) for spec in tower_specs)
        self.member_attention = MemberAttention(dimensions)
        self.group_projection = nn.Linear(dimensions, dimensions, bias=False)

    def get_tower(self, tower_index: int) -> TaskTower:
        """Return the tower at `tower_index`."""
        tower = self.towers[tower_index]
        assert isinstance(tower, TaskTower)
        return tower

    def get_table(self, target_type: TargetType) -> nn.Embedding:
        """Return the embedding table that all tasks with `target_type` share."""
        table = self.tables[target_type]
        assert isinstance(table, nn.Embedding)
        return table

    def forward(
        self, tower_index: int, inputs: ModelInputs, members: MemberInputs | None = None
    ) -> TowerOutput:
        """Apply the tower at `tower_index` to `inputs`. The group tower also takes `members`."""
        tower = self.get_tower(tower_index)
        table = self.get_table(tower.spec.target_type)
        group_state = 0 if members is None else self._encode_members(table, members)
        return tower(table(torch.as_tensor(inputs.table_rows)), inputs, group_state)

    def _encode_members(self, table: nn.Embedding, members: MemberInputs) -> Tensor:
        """Return [groups, dimensions]: equation 4 over the members' states in the main task."""
        embeddings = table(torch.as_tensor(members.inputs.table_rows))
        states = self.get_tower(MAIN_TASK_INDEX).compute_state(embeddings, members.inputs)
        return self.group_projection(self.member_attention(states, members.member_points))


def format_table_weight_name(target_type: TargetType) -> str:
    """Return the key of the embeddings for `target_type` in a network's state dict."""
    return f"tables.{target_type}.weight"
