"""A tower's inputs for a batch of prediction points. Training and scoring both build them here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints
from m3rec_core.data.indexing import factorize_values
from m3rec_core.m3rec.data.activity_features import compute_activity_features
from m3rec_core.m3rec.data.embedding_index import EmbeddingIndex
from m3rec_core.m3rec.data.graphs import SequenceGraphs
from m3rec_core.m3rec.data.histories import Histories, PredictionPoints
from m3rec_core.m3rec.data.history_features import ACTION_COUNT, compute_history_features
from m3rec_core.m3rec.data.popularity import PopularitySnapshot
from m3rec_core.m3rec.data.task_spec import TaskSpec
from m3rec_schemas.config.m3rec import M3RecConfig

NO_INDICES = np.zeros(0, np.int64)


@dataclass(frozen=True)
class HistoryPairs:
    """The (point, target) pairs that get a repeat logit or are excluded. Every field is [pairs]."""

    point: Ints  # ascending
    target: Ints
    input_row: Ints  # the target's index in `ModelInputs.table_rows`
    is_excluded: Bools  # the task has no repeats, and the target is in the task's own stream


NO_HISTORY_PAIRS = HistoryPairs(NO_INDICES, NO_INDICES, NO_INDICES, np.zeros(0, bool))


@dataclass(frozen=True)
class ModelInputs:
    """The inputs that all towers, the loss and scoring read."""

    table_rows: Ints  # [input rows]: the distinct embeddings to look up, those of `graphs` first
    graphs: SequenceGraphs
    column_input_rows: Ints  # [softmax columns]: indices into `table_rows`
    pairs: HistoryPairs


@dataclass(frozen=True)
class ContextInputs(ModelInputs):
    """`ModelInputs` with the features that the `ContextEncoder` reads."""

    actions_ago: Ints  # [positions]: the number of later actions in the window
    age_bucket: Ints  # [positions]: the bit length of the action's age in days
    activity_features: Floats  # [points, features]
    history_features: Floats  # [pairs, features]
    popularity_features: Floats  # [input rows, features]


@dataclass(frozen=True)
class InputBuilder(ABC):
    """Builds the inputs of the tower with `spec` from `histories`."""

    spec: TaskSpec
    embedding_index: EmbeddingIndex
    histories: Histories
    config: M3RecConfig

    def locate_points(self, rows: Ints, day: int) -> PredictionPoints:
        """Return the prediction points at the end of `day` for the players at `rows`."""
        return self.histories.locate_points(self.spec.stream, rows, day)

    @abstractmethod
    def build_inputs(
        self,
        points: PredictionPoints,
        popularity: PopularitySnapshot,
        column_rows: Ints = NO_INDICES,
    ) -> ModelInputs:
        """Return the inputs at `points`, on whose day the targets have `popularity`.

        `column_rows` holds the table rows of a training batch's softmax columns.
        """

    def _build_graphs(self, points: PredictionPoints) -> tuple[SequenceGraphs, Ints]:
        """Return the graphs at `points`, and the [positions] indices of their actions."""
        action_indices, lengths = self.histories.find_windows(
            self.spec.stream, points, self.config.window
        )
        table_rows = self.embedding_index.find_rows(self.histories.actions.target[action_indices])
        return SequenceGraphs.from_windows(table_rows, lengths, self.config.layers), action_indices


class GraphInputBuilder(InputBuilder):
    """Builds the paper's inputs: the graph of each window, and no history pairs."""

    def build_inputs(
        self,
        points: PredictionPoints,
        popularity: PopularitySnapshot,
        column_rows: Ints = NO_INDICES,
    ) -> ModelInputs:
        graphs, _ = self._build_graphs(points)
        table_rows, column_input_rows, _ = _deduplicate_rows(graphs, column_rows, NO_INDICES)
        return ModelInputs(table_rows, graphs, column_input_rows, NO_HISTORY_PAIRS)


class ContextInputBuilder(InputBuilder):
    """Builds the default model's inputs: the graphs, the history pairs and the context features."""

    def build_inputs(
        self,
        points: PredictionPoints,
        popularity: PopularitySnapshot,
        column_rows: Ints = NO_INDICES,
    ) -> ContextInputs:
        graphs, action_indices = self._build_graphs(points)
        history = compute_history_features(
            self.histories, np.array(self.spec.same_type_streams), points
        )
        table_rows, column_input_rows, pair_input_rows = _deduplicate_rows(
            graphs, column_rows, self.embedding_index.find_rows(history.target)
        )
        is_in_own_stream = history.values[:, ACTION_COUNT] > 0
        pairs = HistoryPairs(
            point=history.point,
            target=history.target,
            input_row=pair_input_rows,
            is_excluded=is_in_own_stream & (not self.spec.repeats),
        )
        age_days = points.day[graphs.window] - self.histories.actions.day[action_indices]
        _, age_bucket = np.frexp(age_days)
        return ContextInputs(
            table_rows=table_rows,
            graphs=graphs,
            column_input_rows=column_input_rows,
            pairs=pairs,
            actions_ago=graphs.offsets[graphs.window + 1] - 1 - np.arange(len(action_indices)),
            age_bucket=age_bucket.astype(np.int64),
            activity_features=compute_activity_features(
                self.histories, self.spec.stream_count, points
            ),
            history_features=history.values,
            popularity_features=popularity.compute_features(table_rows),
        )


def _deduplicate_rows(
    graphs: SequenceGraphs, column_rows: Ints, pair_rows: Ints
) -> tuple[Ints, Ints, Ints]:
    """Return a batch's distinct table rows, and the indices of `column_rows` and `pair_rows`."""
    table_rows, indices = factorize_values(
        np.concatenate([graphs.table_rows, column_rows, pair_rows])
    )
    column_indices, pair_indices = np.split(indices[len(graphs.table_rows) :], [len(column_rows)])
    return table_rows, column_indices, pair_indices
