import numpy as np
import pytest
from hypothesis import given

from m3rec_core.data.baskets import Baskets
from m3rec_core.data.time_series import Sequences
from tests.support.ranking_data import build_sequences
from tests.support.strategies import ACTIONS, PLAYER_COUNT, TARGET_COUNT

ONE_PLAYER = Sequences(
    offsets=np.array([0, 6]),
    day=np.int32([0, 0, 0, 3, 3, 4]),
    target=np.int32([7, 8, 7, 8, 9, 7]),
    time=np.array([1, 2, 2, 5, 5, 9]),
)


def test_from_timestamps_groups_simultaneous_actions():
    assert Baskets.from_timestamps(ONE_PLAYER).history_length.tolist() == [0, 1, 3, 5]


@pytest.mark.parametrize(
    ("repeats", "expected"), [(True, [[7, 8], [8, 9], [7]]), (False, [[7, 8], [9]])]
)
def test_from_days_keeps_distinct_targets(repeats, expected):
    baskets = Baskets.from_days(ONE_PLAYER, repeats)
    targets, sizes = baskets.gather_targets(np.arange(len(baskets)), max_size=10)
    assert [basket.tolist() for basket in np.split(targets, np.cumsum(sizes)[:-1])] == expected


@given(ACTIONS)
def test_from_days_matches_python_sets(actions):
    baskets = Baskets.from_days(build_sequences(actions, PLAYER_COUNT))
    keys = sorted({(player, day) for player, _, day in actions})
    assert list(zip(baskets.row, baskets.day, strict=True)) == keys
    assert baskets.baskets_ago.tolist() == [
        sum(later_key[0] == player for later_key in keys[index + 1 :])
        for index, (player, _) in enumerate(keys)
    ]
    expected = np.zeros((len(keys), TARGET_COUNT))
    for player, target, day in actions:
        expected[keys.index((player, day)), target] = 1
    np.testing.assert_array_equal(baskets.to_csr(TARGET_COUNT).toarray(), expected)
    assert baskets.visit_basket.tolist() == [
        keys.index((player, day)) for player, _, day in sorted(set(actions))
    ]
