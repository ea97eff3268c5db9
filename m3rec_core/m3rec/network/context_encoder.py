"""The blocks that the default model adds to each of the paper's towers."""

import torch
from torch import Tensor, nn

from m3rec_core.m3rec.data.activity_features import count_activity_features
from m3rec_core.m3rec.data.history_features import FEATURES_PER_STREAM
from m3rec_core.m3rec.data.inputs import ContextInputs
from m3rec_core.m3rec.data.popularity import POPULARITY_FEATURE_COUNT
from m3rec_core.m3rec.data.task_spec import TaskSpec
from m3rec_core.nn.kernels import gather_rows, gather_sum

AGE_BUCKET_COUNT = 33
HIDDEN_UNITS = 16
DROPOUT_PROBABILITY = 0.2
TREND_FEATURE_COUNT = 3
"""The number of learned functions of the popularity features in a key."""
POPULARITY_KEY_WIDTH = POPULARITY_FEATURE_COUNT + TREND_FEATURE_COUNT
INITIAL_POPULARITY_QUERY = (0.2, 0.6, 0.6, 0.4, 0, 0, 0.5, 0.5, 0.5)
"""[POPULARITY_KEY_WIDTH]: with these weights, an untrained tower ranks by popularity."""


def scale_by_confidence(embeddings: Tensor, inputs: ContextInputs) -> Tensor:
    """Return the [input rows, dimensions] `embeddings`, scaled down for rare targets.

    As an input, a rare target's embedding would only let the network identify the player.
    """
    return embeddings * torch.as_tensor(inputs.popularity_features[:, -1:])


class ContextEncoder(nn.Module):
    """Adds recency, the long-term history, activity and popularity to a tower with `spec`."""

    def __init__(self, spec: TaskSpec, dimensions: int, window_length: int) -> None:
        super().__init__()
        history_feature_count = len(spec.same_type_streams) * FEATURES_PER_STREAM
        self.position_bias = nn.Parameter(-torch.log1p(torch.arange(window_length)) / 2)
        self.age_bias = nn.Parameter(torch.zeros(AGE_BUCKET_COUNT))
        self.history_pooling = HistoryPooling(history_feature_count, dimensions)
        self.activity_projection = nn.Linear(count_activity_features(spec.stream_count), dimensions)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(dimensions),
            nn.Linear(dimensions, 2 * dimensions),
            nn.ReLU(),
            nn.Linear(2 * dimensions, dimensions),
        )
        self.trend_encoder = nn.Sequential(
            nn.Linear(POPULARITY_FEATURE_COUNT, HIDDEN_UNITS),
            nn.ReLU(),
            nn.Linear(HIDDEN_UNITS, TREND_FEATURE_COUNT),
        )
        self.popularity_query = nn.Linear(dimensions, POPULARITY_KEY_WIDTH)
        nn.init.zeros_(self.popularity_query.weight)
        with torch.no_grad():
            self.popularity_query.bias.copy_(torch.tensor(INITIAL_POPULARITY_QUERY))
        self.repeat_head = RepeatHead(history_feature_count, dimensions)
        self.dropout = nn.Dropout(DROPOUT_PROBABILITY)

    def compute_attention_scale(self, inputs: ContextInputs) -> Tensor:
        """Return [positions] factors for equation 2's attention, learned by position and age."""
        position_bias = self.position_bias.index_select(0, torch.as_tensor(inputs.actions_ago))
        age_bias = self.age_bias.index_select(0, torch.as_tensor(inputs.age_bucket))
        return torch.exp(position_bias + age_bias)

    def add_context(
        self, sequence_state: Tensor, embeddings: Tensor, inputs: ContextInputs
    ) -> Tensor:
        """Return equation 3's [points, dimensions] `sequence_state`, with history and activity.

        `embeddings` is [input rows, dimensions].
        """
        state = self.dropout(sequence_state + self.history_pooling(embeddings, inputs))
        state = state + self.activity_projection(torch.as_tensor(inputs.activity_features))
        return state + self.feed_forward(state)

    def compute_query(self, state: Tensor) -> Tensor:
        """Return the [points, width] queries: `state`, and its weights for a key's popularity."""
        return torch.cat([self.dropout(state), self.popularity_query(state)], dim=1)

    def compute_keys(self, embeddings: Tensor, popularity_features: Tensor) -> Tensor:
        """Return the [rows, width] keys of the targets with `embeddings` and `popularity_features`.

        With popularity in the key, an embedding has to learn only affinity, not trends over time.
        """
        trend = self.trend_encoder(popularity_features)
        return torch.cat([embeddings, popularity_features, trend], dim=1)


class HistoryPooling(nn.Module):
    """A weighted sum of the embeddings of all targets that a player has interacted with."""

    def __init__(self, history_feature_count: int, dimensions: int) -> None:
        super().__init__()
        self.weight_head = nn.Linear(history_feature_count, 1)
        self.projection = nn.Linear(dimensions, dimensions, bias=False)

    def forward(self, embeddings: Tensor, inputs: ContextInputs) -> Tensor:
        """Pool the [input rows, dimensions] `embeddings` to [points, dimensions]."""
        point_count = inputs.graphs.window_count
        point = torch.as_tensor(inputs.pairs.point)
        input_row = torch.as_tensor(inputs.pairs.input_row)
        weight = torch.sigmoid(self.weight_head(torch.as_tensor(inputs.history_features)))[:, 0]
        weight_sum = weight.new_ones(point_count).index_add(0, point, weight)
        pooled = gather_sum(embeddings, input_row, point, weight, point_count)
        return self.projection(pooled * weight_sum[:, None].rsqrt())


class RepeatHead(nn.Module):
    """A second logit for each history pair. Its probability adds to that of the first logit."""

    def __init__(self, history_feature_count: int, dimensions: int) -> None:
        super().__init__()
        self.pair_projection = nn.Linear(history_feature_count, HIDDEN_UNITS, bias=False)
        self.state_projection = nn.Linear(dimensions, HIDDEN_UNITS)
        self.key_projection = nn.Linear(dimensions + POPULARITY_KEY_WIDTH, HIDDEN_UNITS, bias=False)
        self.output = nn.Linear(HIDDEN_UNITS, 1)

    def forward(self, state: Tensor, keys: Tensor, inputs: ContextInputs) -> Tensor:
        """Return the [pairs] logits, from the points' `state` and the input rows' `keys`."""
        hidden = (
            self.pair_projection(torch.as_tensor(inputs.history_features))
            + gather_rows(self.state_projection(state), torch.as_tensor(inputs.pairs.point))
            + gather_rows(self.key_projection(keys), torch.as_tensor(inputs.pairs.input_row))
        )
        # The scale and offset match the first logit's initial value and rate of change.
        return 4 * self.output(torch.relu(hidden))[:, 0] + 2
