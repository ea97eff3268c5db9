import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from m3rec_core.data.baskets import Baskets
from m3rec_core.evaluation.labels import NextDayLabels
from tests.support.ranking_data import build_sequences
from tests.support.strategies import ACTIONS, PLAYER_COUNT


def find_reference_label(history, cutoff_day, window_days, repeats):
    """Return the sorted targets of the next active day in one player's (target, day) `history`."""
    excluded = set() if repeats else {target for target, day in history if day <= cutoff_day}
    future = [
        (target, day)
        for target, day in history
        if cutoff_day < day <= cutoff_day + window_days and target not in excluded
    ]
    next_day = min((day for _, day in future), default=None)
    return sorted({target for target, day in future if day == next_day})


@given(ACTIONS, st.integers(1, 6), st.booleans(), st.integers(0, 2))
def test_select_actions_matches_reference(actions, window_days, repeats, signup_lead_days):
    histories = [
        [(target, day) for player, target, day in actions if player == row]
        for row in range(PLAYER_COUNT)
    ]
    first_action_days = [min((day for _, day in history), default=0) for history in histories]
    first_day = np.array(first_action_days) - signup_lead_days
    baskets = Baskets.from_days(build_sequences(actions, PLAYER_COUNT), repeats)
    labels = NextDayLabels(baskets, first_day, window_days)
    for cutoff_day in range(-6, 10):
        selected = labels.select_actions(cutoff_day)
        for row, history in enumerate(histories):
            is_known = first_day[row] <= cutoff_day
            expected = find_reference_label(history, cutoff_day, window_days, repeats)
            assert sorted(selected.target[selected.row == row]) == (expected if is_known else [])
