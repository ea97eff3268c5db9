"""The baseline models of the M3Rec paper's online test: random lists and implicit ALS."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Bools, Floats, Ints, select_largest
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter, DenseScores, Scores

ALS_FACTOR_COUNT = 32
ALS_ITERATION_COUNT = 10
ALS_L2_PENALTY = 20.0
ALS_CONFIDENCE_SCALE = 5.0
ALS_INITIAL_STD = 0.1
ALS_MAX_TARGET_COUNT = 10_000
"""ALS scores only the targets with the most players, so a friend task costs no more than others."""

_GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class RandomModel:
    """Random lists. Each player reads one daily permutation of the targets from their own offset.

    The permutation is cyclic, and depends only on `seed` and `day`.
    """

    target_count: int  # the number of targets
    seed: int
    day: int

    @cached_property
    def _target_positions(self) -> Ints:
        return np.random.default_rng([self.seed, self.day % 2**32]).permutation(self.target_count)

    @cached_property
    def _permuted_targets(self) -> Ints:
        return np.argsort(self._target_positions)

    def score_players(self, players: Players) -> Scores:
        """Return the scores of `players`, which depend only on their vocabulary indices."""
        # Multiples of the golden ratio, modulo 1, distribute any set of player indices evenly.
        start_positions = players.player * _GOLDEN_RATIO_CONJUGATE % 1 * self.target_count
        return _CyclicPermutationScores(
            permuted_targets=self._permuted_targets,
            target_positions=self._target_positions,
            start_positions=start_positions.astype(np.int64),
        )


@dataclass(frozen=True)
class _CyclicPermutationScores:
    """Scores that decrease linearly with a target's cyclic distance from a row's start position."""

    permuted_targets: Ints  # [targets]: the target at each position
    target_positions: Ints  # [targets]: the inverse of `permuted_targets`
    start_positions: Ints  # [rows]

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [rows, k] first targets that pass `candidate_filter`, padded with -1."""
        eligible_positions = np.flatnonzero(candidate_filter.eligible[self.permuted_targets])
        return _select_cyclic_top_k(
            eligible_targets=self.permuted_targets[eligible_positions],
            start_indices=np.searchsorted(eligible_positions, self.start_positions),
            k=k,
            is_eligible=candidate_filter.eligible,
            excluded_offsets=candidate_filter.excluded.indptr,
            excluded_targets=candidate_filter.excluded.indices,
        )

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the scores in (0, 1] of the [rows, n] `targets`, with NaN for padding."""
        cycle_length = max(len(self.permuted_targets), 1)
        # The appended entry makes the padding index -1 valid even without any targets.
        positions = np.append(self.target_positions, 0)[targets]
        distances = (positions - self.start_positions[:, None]) % cycle_length
        return np.where(targets >= 0, 1 - distances / cycle_length, np.nan).astype(np.float32)


@dataclass(frozen=True)
class ImplicitALS:
    """Implicit-feedback ALS (Hu, Koren and Volinsky, 2008).

    Only the target factors are stored. A player's factors are solved from their history.
    """

    task: str
    target_count: int
    scored_targets: Ints  # [scored targets]
    target_factors: Floats  # [scored targets, ALS_FACTOR_COUNT]

    @classmethod
    def fit(cls, sample: Players, task: str, target_count: int, seed: int) -> ImplicitALS:
        """Train on the actions of `sample` in `task`, whose vocabulary has `target_count` targets.

        `seed` determines the initial target factors.
        """
        action_counts = sample.tasks[task].to_csr(target_count)
        player_counts = np.bincount(action_counts.indices, minlength=target_count)
        scored_targets = select_largest(player_counts, ALS_MAX_TARGET_COUNT)
        counts_by_player = action_counts[:, scored_targets]
        counts_by_target = counts_by_player.T.tocsr()
        rng = np.random.default_rng(seed)
        target_factors: Floats = rng.normal(
            0, ALS_INITIAL_STD, (len(scored_targets), ALS_FACTOR_COUNT)
        )
        for _ in range(ALS_ITERATION_COUNT):
            player_factors = _solve_row_factors(counts_by_player, target_factors)
            target_factors = _solve_row_factors(counts_by_target, player_factors)
        return cls(
            task=task,
            target_count=target_count,
            scored_targets=scored_targets,
            target_factors=target_factors,
        )

    def score_players(self, players: Players) -> Scores:
        """Return the scores of `players`: NaN for those without an action on a scored target."""
        action_counts = players.tasks[self.task].to_csr(self.target_count)[:, self.scored_targets]
        player_factors = _solve_row_factors(action_counts, self.target_factors)
        scores = player_factors.astype(np.float32) @ self.target_factors.T.astype(np.float32)
        scores[np.diff(action_counts.indptr) == 0] = np.nan
        return DenseScores(scores, self.scored_targets)


def _solve_row_factors(action_counts: csr_array, column_factors: Floats) -> Floats:
    """Return the optimal [rows, factors] for fixed [columns, factors] `column_factors`.

    The confidence of an entry of `action_counts` is 1 + ALS_CONFIDENCE_SCALE * log(1 + count).
    """
    regularized_gram = column_factors.T @ column_factors + ALS_L2_PENALTY * np.eye(ALS_FACTOR_COUNT)
    return _solve_weighted_least_squares(
        row_offsets=action_counts.indptr,
        columns=action_counts.indices,
        excess_confidence=ALS_CONFIDENCE_SCALE * np.log1p(action_counts.data.astype(float)),
        column_factors=column_factors,
        regularized_gram=regularized_gram,
    )


@numba.njit(cache=True, nogil=True)
def _solve_weighted_least_squares(
    row_offsets: Ints,
    columns: Ints,
    excess_confidence: Floats,
    column_factors: Floats,
    regularized_gram: Floats,
) -> Floats:
    """Solve each CSR row's normal equations. `excess_confidence` is each entry's confidence - 1."""
    row_factors = np.zeros((len(row_offsets) - 1, column_factors.shape[1]))
    for row in range(len(row_factors)):
        start = row_offsets[row]
        end = row_offsets[row + 1]
        observed_factors = column_factors[columns[start:end]]
        weights = excess_confidence[start:end]
        if len(observed_factors):
            row_factors[row] = np.linalg.solve(
                regularized_gram + (observed_factors.T * weights) @ observed_factors,
                (1 + weights) @ observed_factors,
            )
    return row_factors


@numba.njit(cache=True, nogil=True)
def _select_cyclic_top_k(
    eligible_targets: Ints,
    start_indices: Ints,
    k: int,
    is_eligible: Bools,
    excluded_offsets: Ints,
    excluded_targets: Ints,
) -> Ints:
    """Return [rows, k] of `eligible_targets`, read cyclically from each row's start index.

    `excluded_offsets` and `excluded_targets` are the CSR arrays of the targets that a row skips.
    """
    top_targets = np.full((len(start_indices), k), -1, np.int32)
    # Marking a target with the row's index avoids clearing a mask for every row.
    last_excluding_row = np.full(len(is_eligible), -1, np.int32)
    for row in range(len(top_targets)):
        row_exclusions = excluded_targets[excluded_offsets[row] : excluded_offsets[row + 1]]
        last_excluding_row[row_exclusions] = row
        selected_count = 0
        for distance in range(len(eligible_targets)):
            if selected_count == k:
                break
            target = eligible_targets[(start_indices[row] + distance) % len(eligible_targets)]
            if last_excluding_row[target] != row:
                top_targets[row, selected_count] = target
                selected_count += 1
    return top_targets
