"""Item-based collaborative filtering: targets that are similar to those in the player's history."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import linalg
from scipy.sparse import csr_array, diags_array, vstack
from torch.nn.functional import embedding_bag

from m3rec_core.data.arrays import Floats, mark_changes, select_largest
from m3rec_core.data.decay import compute_decay
from m3rec_core.data.interactions import InteractionSummary
from m3rec_core.data.time_series import Sequences
from m3rec_core.players import Players
from m3rec_core.scores import DenseScores, SparseScores
from m3rec_core.signals.signal import Reading, Scope, Signal
from m3rec_core.signals.weighting import build_recency_matrix, count_recent_visits
from m3rec_core.sparse import keep_top_k_per_row, normalize_rows

MAX_ACTIONS_PER_PLAYER = 1000
"""Both signals are fitted on each player's newest actions only."""
MAX_TARGETS_PER_PLAYER = 100
MAX_ACTIONS_PER_DAY = 30
MAX_NEIGHBORS_PER_TARGET = 60
"""Keeps the memory of a similarity matrix linear in the number of targets."""
SIMILARITY_BLOCK_ROWS = 2000
MAX_EASE_TARGETS = 2500
"""EASE's weight matrix is dense, so it covers only the most popular targets."""
MIN_EASE_PLAYERS_PER_TARGET = 5


class CooccurrenceSignal(Signal):
    """Targets that share players, and targets that follow each other on consecutive active days."""

    def fit(self, sample: Players) -> None:
        scope = self.scope
        sequences = sample.tasks[scope.task].select_last(MAX_ACTIONS_PER_PLAYER)
        interactions = build_recency_matrix(
            sequences.pairs, scope.size, scope.cutoff_day, half_life_days=120
        )
        interactions = keep_top_k_per_row(interactions, MAX_TARGETS_PER_PLAYER)
        interactions = _downweight_long_rows(interactions, exponent=0.25)
        similarity = _compute_cosine_neighbors(interactions, interactions)
        self.cooccurrence = similarity @ diags_array(_compute_seasonality(sequences.pairs, scope))
        self.transitions = _compute_cosine_neighbors(*self._build_day_pairs(sequences))

    def read(self, players: Players) -> Iterator[Reading]:
        pairs = players.tasks[self.scope.task].pairs
        short_term_weights = count_recent_visits(pairs, half_life_active_days=1.5)
        long_term_weights = np.sqrt(count_recent_visits(pairs, half_life_active_days=15))
        short_term = self._build_history_matrix(pairs, short_term_weights, max_targets=40)
        long_term = self._build_history_matrix(pairs, long_term_weights, max_targets=80)
        scores = SparseScores(long_term @ self.cooccurrence)
        yield Reading("cooccurrence", scores, reason="similar", proposes=25)
        scores = SparseScores(short_term @ self.cooccurrence)
        yield Reading("cooccurrence_short_term", scores, reason="similar")
        scores = SparseScores(short_term @ self.transitions)
        yield Reading("transition", scores, reason="sequence", proposes=15)

    def _build_history_matrix(
        self, pairs: InteractionSummary, pair_weights: Floats, max_targets: int
    ) -> csr_array:
        """Return [players, targets]: each player's `max_targets` largest weights, summing to 1."""
        weights = pairs.to_csr(pair_weights, self.scope.size)
        return normalize_rows(keep_top_k_per_row(weights, max_targets))

    def _build_day_pairs(self, sequences: Sequences) -> tuple[csr_array, csr_array]:
        """Return two [day pairs, targets] matrices: a player's active day, and their next one."""
        day_starts = np.flatnonzero(mark_changes(sequences.row, sequences.day))
        day_offsets = np.append(day_starts, len(sequences.day))
        daily_actions = Sequences(day_offsets, sequences.day, sequences.target, sequences.time)
        baskets = daily_actions.select_last(MAX_ACTIONS_PER_DAY).to_csr(self.scope.size).sign()
        baskets = _downweight_long_rows(baskets, exponent=0.25)
        earlier_rows = np.flatnonzero(np.diff(sequences.row[day_starts]) == 0)
        later_rows = earlier_rows + 1
        age_days = self.scope.cutoff_day - sequences.day[day_starts[later_rows]]
        weights = diags_array(compute_decay(age_days, half_life=240))
        return weights @ baskets[earlier_rows], weights @ baskets[later_rows]


class EaseSignal(Signal):
    """EASE: a ridge regression of each target on the others (Steck, 2019)."""

    def fit(self, sample: Players) -> None:
        scope = self.scope
        pairs = sample.tasks[scope.task].select_last(MAX_ACTIONS_PER_PLAYER).pairs
        popularity = _compute_popularity(pairs, scope, half_life_days=40)
        player_counts = np.bincount(pairs.target, minlength=scope.size)
        eligible = np.flatnonzero(player_counts >= MIN_EASE_PLAYERS_PER_TARGET)
        self.targets = eligible[select_largest(popularity[eligible], MAX_EASE_TARGETS)]
        interactions = build_recency_matrix(pairs, scope.size, scope.cutoff_day, half_life_days=90)
        interactions = _downweight_long_rows(interactions[:, self.targets], exponent=0.15)
        self.weights = _solve_ease(interactions)
        self.seasonality = _compute_seasonality(pairs, scope)[self.targets]

    def read(self, players: Players) -> Iterator[Reading]:
        pairs = players.tasks[self.scope.task].pairs
        long_term = self._score_targets(pairs, half_life_active_days=10)
        short_term = self._score_targets(pairs, half_life_active_days=1)
        yield self._build_reading("ease_seasonal", long_term * self.seasonality, proposes=50)
        yield self._build_reading("ease", long_term, proposes=0)
        seasonal_short_term = short_term * self.seasonality
        yield self._build_reading("ease_seasonal_short_term", seasonal_short_term, proposes=10)

    def _score_targets(self, pairs: InteractionSummary, half_life_active_days: float) -> Floats:
        """Return the [players, len(self.targets)] predictions from the players' decayed visits."""
        pair_weights = np.sqrt(count_recent_visits(pairs, half_life_active_days))
        history = pairs.to_csr(pair_weights, self.scope.size)[:, self.targets]
        return _multiply_sparse_dense(_downweight_long_rows(history, exponent=0.5), self.weights)

    def _build_reading(self, name: str, values: Floats, proposes: int) -> Reading:
        return Reading(name, DenseScores(values, self.targets), reason="similar", proposes=proposes)


def _solve_ease(interactions: csr_array) -> Floats:
    """Return the [targets, targets] weights for the [players, targets] `interactions`."""
    gram = (interactions.T @ interactions).toarray()
    l2_penalty = 10 + 12 * gram.trace() / max(len(gram), 1)
    gram[np.diag_indices_from(gram)] += l2_penalty
    inverse = linalg.inv(gram, assume_a="pos")
    weights = np.ascontiguousarray(-inverse / inverse.diagonal())
    np.fill_diagonal(weights, 0)
    return weights


def _compute_cosine_neighbors(left: csr_array, right: csr_array) -> csr_array:
    """Return each column of `left`'s similarities to its nearest columns of `right`."""
    left_columns = _normalize_columns(left).T.tocsr()
    right_columns = _normalize_columns(right)
    blocks = []
    # At least one block, because vstack rejects an empty list.
    for start in range(0, max(left_columns.shape[0], 1), SIMILARITY_BLOCK_ROWS):
        similarity = left_columns[start : start + SIMILARITY_BLOCK_ROWS] @ right_columns
        blocks.append(keep_top_k_per_row(similarity, MAX_NEIGHBORS_PER_TARGET))
    return vstack(blocks, format="csr")


def _normalize_columns(matrix: csr_array) -> csr_array:
    """Divide each column by sqrt(its squared norm + 1), which shrinks those of rare targets."""
    return matrix @ diags_array((matrix.power(2).sum(axis=0) + 1) ** -0.5)


def _downweight_long_rows(matrix: csr_array, exponent: float) -> csr_array:
    """Divide each row by (its squared norm + 3) ** `exponent`.

    A row with many targets is weak evidence for any one of them.
    """
    return diags_array((matrix.power(2).sum(axis=1) + 3) ** -exponent, dtype=np.float32) @ matrix


def _multiply_sparse_dense(sparse: csr_array, dense: Floats) -> Floats:
    """Return `sparse @ dense`, in less than half of SciPy's time."""
    if not dense.size:
        return sparse @ dense
    product = embedding_bag(
        torch.from_numpy(sparse.indices),
        torch.from_numpy(dense),
        offsets=torch.from_numpy(sparse.indptr[:-1]),
        mode="sum",
        per_sample_weights=torch.from_numpy(sparse.data),
    )
    return product.numpy()


def _compute_seasonality(pairs: InteractionSummary, scope: Scope) -> Floats:
    """Return the smoothed [targets] ratio of current popularity to long-term popularity.

    Similarities are estimated from months of data, and this ratio corrects them to the cutoff day.
    """
    current = _compute_popularity(pairs, scope, half_life_days=8)
    long_term = _compute_popularity(pairs, scope, half_life_days=90)
    overall_ratio = (current.sum() + 1e-9) / (long_term.sum() + 1e-9)
    return ((current / overall_ratio + 5) / (long_term + 5)).astype(np.float32)


def _compute_popularity(pairs: InteractionSummary, scope: Scope, half_life_days: float) -> Floats:
    return pairs.accumulate_popularity(np.zeros(scope.size), scope.cutoff_day, half_life_days)
