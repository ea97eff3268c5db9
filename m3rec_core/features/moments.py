"""Compute the statistics of all daily series at any cutoff days, in one pass over active days.

A series spans the days from the player's first day to the cutoff day. Its state is a set of running
central moments, which keep their precision where sums of powers lose it. Consecutive inactive days
are merged into the state in one update.
"""

import numba
import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints

RECENCY_FEATURES = ("days since the first active day", "days since the last active day")
"""The names of the features at the start of every vector."""

_MOMENT_NAMES = ("mean", "variance", "skew", "kurtosis", "maximum")
STATISTIC_TEMPLATES = (
    *(f"{moment} of {{}}" for moment in _MOMENT_NAMES),
    *(f"{moment} of the daily change in {{}}" for moment in _MOMENT_NAMES),
    "{} on the last active day less the first",
    "recent mean of {}",
)
"""The names of one series' features, in vector order, with `{}` for the name of the series."""
STATISTIC_COUNT = len(STATISTIC_TEMPLATES)

# Indices into `STATISTIC_TEMPLATES`.
MEAN_INDEX = 0
VARIANCE_INDEX = 1
SKEW_INDEX = 2
KURTOSIS_INDEX = 3
MAXIMUM_INDEX = 4
DISTANCE_INDEX = 10
RECENT_MEAN_INDEX = 11

RECENT_HALF_LIFE_DAYS = 30
DAILY_DECAY = 0.5 ** (1 / RECENT_HALF_LIFE_DAYS)
"""In the recent mean, the ratio of a day's weight to the next day's."""
MIN_VARIANCE = 1e-100
"""A series whose variance does not exceed this is a constant, with skew and kurtosis 0."""

# Offsets within one accumulator of running moments.
_COUNT = 0
_MEAN = 1
_M2 = 2  # the sum of squared deviations from the mean
_M3 = 3
_M4 = 4
_MAXIMUM = 5

# The columns of one series' state.
_VALUE_ACCUMULATOR = 0
_CHANGE_ACCUMULATOR = 6
_LATEST_VALUE = 12  # on the last day appended, active or not
_RECENT_MEAN = 13
_FIRST_DAY_VALUE = 14
_LAST_ENTRY_VALUE = 15
_LAST_ENTRY_DAY = 16
_STATE_WIDTH = 17


@numba.njit(cache=True, nogil=True, error_model="numpy")
def fill_vectors(
    offsets: Ints,
    day: Ints,
    series: Ints,
    value: Floats,
    series_slots: Ints,
    is_forward_filled: Bools,
    rows: Ints,
    cutoff_days: Ints,
    sample_order: Ints,
    vectors: Floats,
) -> None:
    """Write the recency features and the statistics of each slot's series into `vectors`.

    Args:
        offsets, day, series, value: The fields of a `DailySeries`.
        series_slots: By series index, the series' position among those in a vector, or -1.
        is_forward_filled: [slots], whether the series keeps its value on inactive days.
        rows: [samples], each sample's player.
        cutoff_days: [samples], each sample's last day.
        sample_order: [samples], the permutation that sorts samples by row, then by cutoff day.
        vectors: [samples, features], the output, which must be initialized to zeros.
    """
    slot_count = len(is_forward_filled)
    state = np.zeros((slot_count, _STATE_WIDTH))
    # A player has entries in few of the series, so only those slots are read and reset.
    used_slots = np.empty(slot_count, np.int64)
    is_used = np.zeros(slot_count, np.bool_)
    used_count = 0
    row = -1
    entry = 0
    for sample in sample_order:
        if rows[sample] != row:
            for slot in used_slots[:used_count]:
                state[slot] = 0
                is_used[slot] = False
            used_count = 0
            row = rows[sample]
            entry = offsets[row]

        cutoff_day = cutoff_days[sample]
        while entry < offsets[row + 1] and day[entry] <= cutoff_day:
            slot = series_slots[series[entry]] if series[entry] < len(series_slots) else -1
            if slot >= 0:
                if not is_used[slot]:
                    used_slots[used_count] = slot
                    is_used[slot] = True
                    used_count += 1
                age_days = day[entry] - day[offsets[row]]
                _append_inactive_days(state, slot, age_days, is_forward_filled[slot])
                _append_days(state, slot, value[entry], 1)
                state[slot, _LAST_ENTRY_VALUE] = value[entry]
                state[slot, _LAST_ENTRY_DAY] = day[entry]
                if age_days == 0:
                    state[slot, _FIRST_DAY_VALUE] = value[entry]
            entry += 1
        if entry == offsets[row]:
            continue  # the cutoff day precedes the player's first day

        first_day = day[offsets[row]]
        last_day = day[entry - 1]
        vectors[sample, 0] = cutoff_day - first_day
        vectors[sample, 1] = cutoff_day - last_day
        for slot in used_slots[:used_count]:
            _append_inactive_days(state, slot, cutoff_day - first_day + 1, is_forward_filled[slot])
            _write_statistics(state, slot, is_forward_filled[slot], last_day, vectors, sample)


@numba.njit(inline="always")
def _append_inactive_days(
    state: Floats, slot: int, length_days: int, is_forward_filled: bool
) -> None:
    """Extend the series in `slot` with inactive days until it is `length_days` long."""
    day_count = length_days - int(state[slot, _VALUE_ACCUMULATOR + _COUNT])
    if day_count > 0:
        value = state[slot, _LATEST_VALUE] if is_forward_filled else 0.0
        _append_days(state, slot, value, day_count)


@numba.njit(cache=True, error_model="numpy")
def _append_days(state: Floats, slot: int, value: float, day_count: int) -> None:
    """Extend the series in `slot` with `day_count` days of `value`."""
    if state[slot, _VALUE_ACCUMULATOR + _COUNT] > 0:
        _update_moments(state, slot, _CHANGE_ACCUMULATOR, value - state[slot, _LATEST_VALUE], 1)
    if day_count > 1:
        _update_moments(state, slot, _CHANGE_ACCUMULATOR, 0.0, day_count - 1)
    _update_moments(state, slot, _VALUE_ACCUMULATOR, value, day_count)
    decay = DAILY_DECAY**day_count
    state[slot, _RECENT_MEAN] = state[slot, _RECENT_MEAN] * decay + value * (1 - decay)
    state[slot, _LATEST_VALUE] = value


@numba.njit(inline="always")
def _update_moments(
    state: Floats, slot: int, accumulator: int, value: float, copy_count: int
) -> None:
    """Add `copy_count` observations of `value` to the moments at the column `accumulator`.

    This is the pairwise update of central moments, for a second set with zero variance.
    """
    count = state[slot, accumulator + _COUNT]
    m2 = state[slot, accumulator + _M2]
    m3 = state[slot, accumulator + _M3]
    maximum = state[slot, accumulator + _MAXIMUM]
    new_share = copy_count / (count + copy_count)
    old_share = count / (count + copy_count)
    delta = value - state[slot, accumulator + _MEAN]
    mean_shift = delta * new_share
    m2_increment = delta * delta * count * new_share
    m3_increment = m2_increment * delta * (old_share - new_share) - 3 * mean_shift * m2
    m4_increment = (
        m2_increment * delta * delta * (1 - 3 * old_share * new_share)
        + 6 * mean_shift * mean_shift * m2
        - 4 * mean_shift * m3
    )
    state[slot, accumulator + _COUNT] += copy_count
    state[slot, accumulator + _MEAN] += mean_shift
    state[slot, accumulator + _M2] += m2_increment
    state[slot, accumulator + _M3] += m3_increment
    state[slot, accumulator + _M4] += m4_increment
    state[slot, accumulator + _MAXIMUM] = max(maximum, value) if count else value


@numba.njit(inline="always")
def _write_statistics(
    state: Floats, slot: int, is_forward_filled: bool, last_day: int, vectors: Floats, sample: int
) -> None:
    """Write the statistics of the series in `slot`. `last_day` is the player's last active day."""
    start = len(RECENCY_FEATURES) + slot * STATISTIC_COUNT
    _write_moments(state, slot, _VALUE_ACCUMULATOR, vectors, sample, start)
    _write_moments(state, slot, _CHANGE_ACCUMULATOR, vectors, sample, start + len(_MOMENT_NAMES))
    has_last_day_value = is_forward_filled or state[slot, _LAST_ENTRY_DAY] == last_day
    last_day_value = state[slot, _LAST_ENTRY_VALUE] if has_last_day_value else 0.0
    vectors[sample, start + DISTANCE_INDEX] = last_day_value - state[slot, _FIRST_DAY_VALUE]
    vectors[sample, start + RECENT_MEAN_INDEX] = state[slot, _RECENT_MEAN]


@numba.njit(inline="always")
def _write_moments(
    state: Floats, slot: int, accumulator: int, vectors: Floats, sample: int, start: int
) -> None:
    """Write an accumulator's population moments, with excess kurtosis, from the column `start`."""
    count = max(state[slot, accumulator + _COUNT], 1)
    variance = state[slot, accumulator + _M2] / count
    vectors[sample, start + MEAN_INDEX] = state[slot, accumulator + _MEAN]
    vectors[sample, start + VARIANCE_INDEX] = variance
    if variance > MIN_VARIANCE:
        scale = 1 / (count * variance * variance)
        skew = state[slot, accumulator + _M3] * scale * np.sqrt(variance)
        vectors[sample, start + SKEW_INDEX] = skew
        vectors[sample, start + KURTOSIS_INDEX] = state[slot, accumulator + _M4] * scale - 3
    vectors[sample, start + MAXIMUM_INDEX] = state[slot, accumulator + _MAXIMUM]
