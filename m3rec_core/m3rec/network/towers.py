"""A tower predicts one task. The paper calls it a GGS-NN unit (equations 1 to 3, and 5)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from m3rec_core.m3rec.data.graphs import SequenceGraphs
from m3rec_core.m3rec.data.inputs import ContextInputs, ModelInputs
from m3rec_core.m3rec.data.popularity import PopularitySnapshot
from m3rec_core.m3rec.data.task_spec import TaskSpec
from m3rec_core.m3rec.network.context_encoder import ContextEncoder, scale_by_confidence
from m3rec_core.m3rec.network.layers import GatedGraphLayer, SoftAttention
from m3rec_core.nn.matmul import apply_linear
from m3rec_schemas.config.m3rec import M3RecConfig


@dataclass(frozen=True)
class TowerOutput:
    """The factors of equation 5: a target's logit at a point is query . key."""

    query: Tensor  # [points, width]
    keys: Tensor  # [input rows, width]
    repeat_logits: Tensor  # [pairs]


class TaskTower[Inputs: ModelInputs](nn.Module, ABC):
    """The sequence encoder that both towers share.

    In all methods, `embeddings` is [input rows, dimensions], and `group_state` is the
    [points, dimensions] projection of equation 4's group embedding, or 0 for players.
    """

    def __init__(self, spec: TaskSpec, config: M3RecConfig) -> None:
        super().__init__()
        dimensions = config.dimensions
        self.spec = spec
        self.layers = nn.ModuleList(GatedGraphLayer(dimensions) for _ in range(config.layers))
        self.attention = SoftAttention(dimensions)
        self.w3 = nn.Linear(2 * dimensions, dimensions, bias=False)

    @abstractmethod
    def forward(
        self, embeddings: Tensor, inputs: Inputs, group_state: Tensor | float = 0
    ) -> TowerOutput:
        """Return the queries, keys and repeat logits for `inputs`."""

    @abstractmethod
    def compute_state(
        self, embeddings: Tensor, inputs: Inputs, group_state: Tensor | float = 0
    ) -> Tensor:
        """Return the [points, dimensions] representation of each point of `inputs`."""

    @abstractmethod
    def compute_table_keys(self, table: Tensor, popularity: PopularitySnapshot) -> Tensor:
        """Return the [table rows, width] keys of a whole embedding `table`, given `popularity`."""

    def _encode_sequence(
        self, embeddings: Tensor, graphs: SequenceGraphs, attention_scale: Tensor | None = None
    ) -> Tensor:
        """Return equation 3's W_3 (s_g, h_l) for each window, as [points, dimensions]."""
        states = embeddings[: len(graphs.table_rows)]
        for layer, index in zip(self.layers, graphs.layer_indexes, strict=True):
            states = layer(states, index)
        return apply_linear(self.attention(states, graphs, attention_scale), self.w3.weight)


class GraphTower(TaskTower[ModelInputs]):
    """The paper's tower: the query is the sequence embedding, and the keys are the embeddings."""

    def forward(
        self, embeddings: Tensor, inputs: ModelInputs, group_state: Tensor | float = 0
    ) -> TowerOutput:
        state = self.compute_state(embeddings, inputs, group_state)
        return TowerOutput(query=state, keys=embeddings, repeat_logits=embeddings.new_zeros(0))

    def compute_state(
        self, embeddings: Tensor, inputs: ModelInputs, group_state: Tensor | float = 0
    ) -> Tensor:
        return self._encode_sequence(embeddings, inputs.graphs) + group_state

    def compute_table_keys(self, table: Tensor, popularity: PopularitySnapshot) -> Tensor:
        return table


class ContextTower(TaskTower[ContextInputs]):
    """The default model's tower: the same sequence encoder, extended by a `ContextEncoder`."""

    def __init__(self, spec: TaskSpec, config: M3RecConfig) -> None:
        super().__init__(spec, config)
        self.context_encoder = ContextEncoder(spec, config.dimensions, config.window)

    def forward(
        self, embeddings: Tensor, inputs: ContextInputs, group_state: Tensor | float = 0
    ) -> TowerOutput:
        encoder = self.context_encoder
        state = self.compute_state(embeddings, inputs, group_state)
        keys = encoder.compute_keys(embeddings, torch.as_tensor(inputs.popularity_features))
        query = encoder.compute_query(state)
        if inputs.pairs.is_excluded.all():
            # The loss and scoring mask the logit of an excluded pair, so none is needed.
            repeat_logits = embeddings.new_zeros(len(inputs.pairs.is_excluded))
        else:
            repeat_logits = encoder.repeat_head(state, keys, inputs)
        return TowerOutput(query, keys, repeat_logits)

    def compute_state(
        self, embeddings: Tensor, inputs: ContextInputs, group_state: Tensor | float = 0
    ) -> Tensor:
        embeddings = scale_by_confidence(embeddings, inputs)
        attention_scale = self.context_encoder.compute_attention_scale(inputs)
        state = self._encode_sequence(embeddings, inputs.graphs, attention_scale) + group_state
        return self.context_encoder.add_context(state, embeddings, inputs)

    def compute_table_keys(self, table: Tensor, popularity: PopularitySnapshot) -> Tensor:
        features = popularity.compute_features(np.arange(len(table)))
        return self.context_encoder.compute_keys(table, torch.as_tensor(features))
