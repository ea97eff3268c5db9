"""Hypothesis strategies that several test modules use."""

from hypothesis import strategies as st

PLAYER_COUNT = 4
TARGET_COUNT = 6
ACTIONS = st.lists(
    st.tuples(
        st.integers(0, PLAYER_COUNT - 1), st.integers(0, TARGET_COUNT - 1), st.integers(-3, 8)
    )
)
"""Lists of (player, target, day)."""
