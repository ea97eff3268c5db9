import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from m3rec_core.scores import CandidateFilter, DenseScores, SharedScores, SparseScores

ROW_COUNT = 5
TARGET_COUNT = 12


# Each builder returns the scores, the equivalent matrix with NaN where there is no score, and the
# value that `gather_scores` gives there.
def build_shared_scores(values, is_scored):
    matrix = np.tile(np.where(is_scored[0], values[0], np.nan), (ROW_COUNT, 1))
    return SharedScores(matrix[0]), matrix, np.nan


def build_sparse_scores(values, is_scored):
    return SparseScores(csr_array(values * is_scored)), np.where(is_scored, values, np.nan), 0


def build_dense_scores(values, is_scored):
    columns = np.flatnonzero(is_scored[0])[::-1].copy()
    scores = DenseScores(np.ascontiguousarray(values[:, columns]), columns)
    return scores, np.where(is_scored[0], values, np.nan), np.nan


@pytest.mark.parametrize(
    "build_scores", [build_shared_scores, build_sparse_scores, build_dense_scores]
)
@given(seed=st.integers(0, 10**6), k=st.integers(1, 15), density=st.sampled_from([0, 0.5, 1]))
def test_scores_match_dense_matrix(build_scores, seed, k, density):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(ROW_COUNT, TARGET_COUNT)).astype(np.float32)
    scores, matrix, missing_value = build_scores(values, rng.random(values.shape) < density)
    excluded = rng.random(values.shape) < 0.3
    eligible = rng.random(TARGET_COUNT) < 0.8
    candidate_filter = CandidateFilter(eligible, csr_array(excluded.astype(np.float32)))
    top_targets = scores.select_top_k(k, candidate_filter)
    requested_targets = rng.integers(-1, TARGET_COUNT, (ROW_COUNT, 6)).astype(np.int32)
    gathered = scores.gather_scores(requested_targets)
    for row in range(ROW_COUNT):
        candidates = np.flatnonzero(eligible & ~excluded[row] & ~np.isnan(matrix[row]))
        ranked_targets = sorted(candidates, key=lambda target: -matrix[row, target])
        assert top_targets[row].tolist() == (ranked_targets + [-1] * k)[:k]
        padded_row = np.append(np.nan_to_num(matrix[row], nan=missing_value), np.nan)
        np.testing.assert_array_equal(gathered[row], padded_row[requested_targets[row]])
