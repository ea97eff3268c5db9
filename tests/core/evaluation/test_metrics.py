import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score

from m3rec_core.evaluation.metrics import Hits, estimate_mean


def test_metrics_match_worked_example():
    relevant = csr_array(np.array([[0, 1, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0]], np.float32))
    hits = Hits.from_lists(np.array([[0, 1, 2], [0, -1, -1], [-1, -1, -1]]), relevant)
    assert hits.compute_hit_rate(1).tolist() == [0, 1, 0]
    assert hits.compute_hit_rate(2).tolist() == [1, 1, 0]
    assert hits.compute_mrr(3).tolist() == [0.5, 1, 0]
    assert hits.compute_ndcg(2) == pytest.approx([0.38685, 1, 0], abs=1e-5)


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_compute_ndcg_matches_scikit_learn(seed, k):
    rng = np.random.default_rng(seed)
    scores = rng.random((6, 8))
    relevant = rng.random((6, 8)) < 0.3
    hits = Hits.from_lists(np.argsort(-scores, axis=1), csr_array(relevant.astype(np.float32)))
    assert hits.compute_ndcg(k).mean() == pytest.approx(ndcg_score(relevant, scores, k=k))


def test_estimate_mean_has_no_interval_for_one_value():
    assert estimate_mean(np.array([1.0])).interval is None
    assert estimate_mean(np.array([0.0, 1.0])).interval == pytest.approx(0.98)
