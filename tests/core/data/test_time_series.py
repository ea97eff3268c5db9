from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from m3rec_core.data.time_series import Sequences
from tests.support.ranking_data import build_sequences
from tests.support.strategies import ACTIONS, PLAYER_COUNT


def to_lists(sequences):
    """Return each player's (target, day) entries."""
    entries = list(zip(sequences.target.tolist(), sequences.day.tolist(), strict=True))
    return [entries[start:end] for start, end in pairwise(sequences.offsets)]


def filter_days(lists, first_day, last_day):
    return [[(target, day) for target, day in row if first_day <= day <= last_day] for row in lists]


@given(ACTIONS, st.integers(-4, 9), st.lists(st.integers(0, PLAYER_COUNT - 1)))
def test_selections_match_python_lists(actions, cutoff_day, rows):
    sequences = build_sequences(actions, PLAYER_COUNT)
    lists = to_lists(sequences)
    assert to_lists(sequences.select_until(cutoff_day)) == filter_days(lists, -99, cutoff_day)
    window = sequences.select_window(cutoff_day, 3)
    assert to_lists(window) == filter_days(lists, cutoff_day + 1, cutoff_day + 3)
    assert to_lists(sequences.select_last(2)) == [entries[-2:] for entries in lists]
    selected = sequences.take_rows(np.array(rows, int))
    assert to_lists(Sequences.concat([sequences, selected])) == lists + [lists[row] for row in rows]
