from collections import Counter

import numpy as np
from hypothesis import given

from tests.support.ranking_data import build_sequences
from tests.support.strategies import ACTIONS, PLAYER_COUNT, TARGET_COUNT


@given(ACTIONS)
def test_summary_counts_each_day_once(actions):
    pairs = build_sequences(actions, PLAYER_COUNT).pairs
    visits = set(actions)
    active_days = [
        {day for player, _, day in visits if player == row} for row in range(PLAYER_COUNT)
    ]
    assert pairs.active_days.tolist() == list(map(len, active_days))
    event_counts = Counter((player, target) for player, target, _ in actions)
    assert list(zip(pairs.row, pairs.target, strict=True)) == sorted(event_counts)
    for index, (player, target) in enumerate(sorted(event_counts)):
        visit_days = sorted(day for *pair, day in visits if pair == [player, target])
        visit_slice = slice(*pairs.visit_offsets[index : index + 2])
        assert pairs.event_counts[index] == event_counts[player, target]
        assert pairs.day[visit_slice].tolist() == visit_days
        assert pairs.active_days_ago[visit_slice].tolist() == [
            sum(active_day > day for active_day in active_days[player]) for day in visit_days
        ]
        expected = sum(0.5 ** ((8 - day) / 2) for day in visit_days)
        assert np.isclose(pairs.compute_decayed_visits(8, 2)[index], expected)


@given(ACTIONS)
def test_accumulate_popularity_adds_decayed_visits(actions):
    expected = np.ones(TARGET_COUNT)
    for _, target, day in set(actions):
        expected[target] += 0.5 ** ((8 - day) / 2)
    counts = np.ones(TARGET_COUNT)
    build_sequences(actions, PLAYER_COUNT).pairs.accumulate_popularity(counts, 8, 2)
    np.testing.assert_allclose(counts, expected, rtol=1e-6)
