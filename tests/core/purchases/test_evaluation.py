import pytest
from scipy.sparse import csr_array

from m3rec_core.purchases.evaluation import PurchaseHoldout
from tests.support.purchase_data import build_players, build_purchase_log

PROBABILITIES = csr_array([[0.55, 0.45, 0, 0.25, 0.05]])


@pytest.fixture(scope="module")
def holdout():
    log = build_purchase_log(
        [
            (0, 1, -1, 0),
            (0, 5, 2, 1),  # items 2 and 3 share the timestamp of the next purchase
            (0, 5, 3, 1),
            (0, 5, 1, 2),  # later on the same day
            (0, 7, 0, 3),  # later in the window
            (0, 9, 4, 4),  # after the window
            (1, 2, 0, 0),  # player 1 does not buy again
            (2, 6, 0, 0),  # player 2 joins after the cutoff day
        ]
    )
    return PurchaseHoldout.from_players(
        build_players(log), "buy", cutoff_day=3, item_count=5, max_players=10, window_days=5
    )


def compute_hit_table(holdout, excluded):
    """Return the only player's hit rates at k = 1, 2 and 3, by metric."""
    hit_rates = holdout.compute_hit_rates(PROBABILITIES, excluded)
    return {metric: [hit_rates[metric, k][0] for k in (1, 2, 3)] for metric, _ in hit_rates}


def test_holdout_contains_only_labeled_players(holdout):
    assert holdout.players.player.tolist() == [0]


def test_compute_hit_rates_matches_worked_example(holdout):
    assert compute_hit_table(holdout, excluded=csr_array((1, 5))) == {
        "isWithinWindow": [1, 1, 1],
        "isOnNextPurchaseDate": [0, 1, 1],
        "isNextPurchase": [0, 0, 1],
    }


def test_compute_hit_rates_skips_excluded_items(holdout):
    hit_table = compute_hit_table(holdout, excluded=csr_array([[1, 0, 0, 0, 0]]))
    assert hit_table["isNextPurchase"] == [0, 1, 1]


def test_compute_brier_scores_sums_over_all_items(holdout):
    expected = 0.55**2 + 0.55**2 + 1 + 0.75**2 + 0.05**2
    assert holdout.compute_brier_scores(PROBABILITIES) == pytest.approx([expected])


def test_compute_calibration_returns_non_empty_bins(holdout):
    curve = holdout.compute_calibration(PROBABILITIES)
    assert curve.mean_probabilities.tolist() == [0.05, 0.25, 0.45, 0.55]
    assert curve.observed_rates.tolist() == [0, 1, 1, 0]
