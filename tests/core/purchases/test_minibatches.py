import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from m3rec_core.data.baskets import Baskets
from m3rec_core.evaluation.labels import LABEL_WINDOW_DAYS, NextDayLabels
from m3rec_core.purchases.minibatches import sample_cutoffs
from tests.support.purchase_data import build_players, build_purchase_log
from tests.support.purchase_estimators import TRAINING_PLAYERS, sample_training_minibatch

LOG_ENTRIES = st.tuples(st.integers(0, 3), st.integers(0, 120), st.integers(-1, 2))


@given(st.lists(LOG_ENTRIES, min_size=1))
def test_sample_cutoffs_pairs_each_cutoff_day_with_next_purchase_day(entries):
    players = build_players(build_purchase_log(entries))
    purchases = players.tasks["buy"]
    baskets = Baskets.from_days(purchases)

    basket_indices, cutoff_days = sample_cutoffs(
        NextDayLabels(baskets, players.first_day), 5000, np.random.default_rng(0)
    )

    assert len(basket_indices) == np.count_nonzero(baskets.day > players.first_day[baskets.row])
    rows = baskets.row[basket_indices]
    labels = baskets.to_csr(3)[basket_indices].toarray()
    for row, cutoff_day, label in zip(rows, cutoff_days, labels, strict=True):
        is_later = (purchases.row == row) & (purchases.day > cutoff_day)
        next_day = purchases.day[is_later][0]
        expected_items = purchases.target[is_later & (purchases.day == next_day)]
        assert players.first_day[row] <= cutoff_day < next_day <= cutoff_day + LABEL_WINDOW_DAYS
        assert label.tolist() == [item in expected_items for item in range(3)]


def test_sample_cutoffs_differs_between_seeds():
    baskets = Baskets.from_days(TRAINING_PLAYERS.tasks["buy"])
    labels = NextDayLabels(baskets, TRAINING_PLAYERS.first_day)

    def sample_pairs(seed):
        basket_indices, cutoff_days = sample_cutoffs(labels, 500, np.random.default_rng(seed))
        return set(zip(basket_indices, cutoff_days, strict=True))

    first_pairs = sample_pairs(seed=0)
    second_pairs = sample_pairs(seed=1)
    assert len(first_pairs & second_pairs) < 0.2 * len(first_pairs)


def test_sample_minibatch_returns_none_when_all_purchases_are_on_first_days():
    players = build_players(build_purchase_log([(0, 1, 0), (0, 4, -1), (1, 2, 1)]))
    assert sample_training_minibatch(players) is None
