import numpy as np
import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from m3rec_core.data.time_series import DailySeries
from m3rec_core.features.moments import DAILY_DECAY
from m3rec_core.features.series import SeriesSchema
from m3rec_core.features.vectors import FeatureSchema
from tests.support.purchase_data import (
    ITEM_VOCABULARY,
    SERIES_SCHEMA,
    build_players,
    generate_level_log,
)

ACTIVITY_SERIES = 0
ZERO_FILLED_SERIES = 1
FORWARD_FILLED_SERIES = 2
TWO_SERIES_SCHEMA = FeatureSchema(
    series_indices=np.array([ZERO_FILLED_SERIES, FORWARD_FILLED_SERIES]),
    is_forward_filled=np.array([False, True]),
)
GAP_DAYS = st.sampled_from([1, 1, 1, 2, 3, 40, 2000])
VALUES = st.none() | st.integers(-5, 5) | st.integers(0, 10**6).map(lambda cents: cents / 100)


def build_single_player_series(active_days):
    """Return one player's series from (days since the previous active day, value or None) pairs."""
    entries = []
    day = 100
    for gap_days, value in active_days:
        day += gap_days
        entries.append((day, ACTIVITY_SERIES, 1))
        if value is not None:
            entries.append((day, ZERO_FILLED_SERIES, value))
            entries.append((day, FORWARD_FILLED_SERIES, value))
    return DailySeries(np.array([0, len(entries)]), *map(np.array, zip(*entries, strict=True)))


def compute_reference_moments(values):
    if not len(values) or np.ptp(values) == 0:
        constant = values[0] if len(values) else 0
        return [constant, 0, 0, 0, constant]
    return [values.mean(), values.var(), stats.skew(values), stats.kurtosis(values), values.max()]


def compute_reference_vector(daily, cutoff_day):
    """Compute a vector of `TWO_SERIES_SCHEMA` with SciPy, from a value for every day."""
    daily = daily.select_until(cutoff_day)
    first_day = daily.day[0]
    last_day = daily.day[-1]
    logged_values = pd.Series(daily.value, daily.day, float)[daily.series == ZERO_FILLED_SERIES]
    logged_values = logged_values.reindex(range(first_day, cutoff_day + 1))
    zero_filled = logged_values.fillna(0).to_numpy()
    forward_filled = logged_values.ffill().fillna(0).to_numpy()

    vector = [cutoff_day - first_day, cutoff_day - last_day]
    for values in (zero_filled, forward_filled):
        distance = values[last_day - first_day] - values[0]
        recent_mean = (1 - DAILY_DECAY) * values @ DAILY_DECAY ** np.arange(len(values))[::-1]
        vector += compute_reference_moments(values)
        vector += compute_reference_moments(np.diff(values))
        vector += [distance, recent_mean]
    return vector


@given(
    active_days=st.lists(st.tuples(GAP_DAYS, VALUES), min_size=1, max_size=12),
    scale=st.sampled_from([1e-3, 1, 1e12]),
    cutoff_fractions=st.lists(st.floats(0, 1.5), min_size=1, max_size=4),
)
@example(active_days=[(1, 7)], scale=1, cutoff_fractions=[0]).via("a single day")
@example(active_days=[(1, 0.1)] * 12, scale=1, cutoff_fractions=[1]).via("a constant")
@example(
    active_days=[(1, 1), (2000, None), (2000, 3)], scale=1, cutoff_fractions=[1.5, 0.5, 1]
).via("long gaps")
@example(
    active_days=[(1, 1e9 + offset) for offset in (0, 1, 0, 5)], scale=1, cutoff_fractions=[1]
).via("sums of powers would lose the variance")
def test_compute_sample_vectors_matches_scipy_on_dense_series(active_days, scale, cutoff_fractions):
    daily = build_single_player_series(
        [(gap_days, None if value is None else value * scale) for gap_days, value in active_days]
    )
    cutoff_days = daily.day[0] + (np.array(cutoff_fractions) * np.ptp(daily.day)).astype(int)
    rows = np.zeros(len(cutoff_days), int)

    vectors = TWO_SERIES_SCHEMA.compute_sample_vectors(daily, rows, cutoff_days)

    # A mean can cancel to 0, so its error scales with the values. Skew and kurtosis are unitless.
    moment_tolerances = [scale, 0, 1e3, 1e3, 0]
    series_tolerances = np.array([*moment_tolerances, *moment_tolerances, 0, scale]) * 1e-9
    tolerances = [0, 0, *series_tolerances, *series_tolerances]
    for vector, cutoff_day in zip(vectors, cutoff_days, strict=True):
        expected = compute_reference_vector(daily, cutoff_day)
        assert np.isclose(vector, expected, rtol=1e-6, atol=tolerances).all()


def test_compute_sample_vectors_is_independent_of_later_days_and_other_samples():
    players = build_players(generate_level_log(40))
    schema = FeatureSchema.from_series(SERIES_SCHEMA, np.arange(60))
    rng = np.random.default_rng(0)
    rows = rng.integers(len(players), size=200)
    cutoff_days = rng.integers(60, size=200)
    expected = []
    for row, cutoff_day in zip(rows, cutoff_days, strict=True):
        history = players.daily.take_rows(np.array([row])).select_until(cutoff_day)
        expected.append(schema.compute_player_vectors(history, cutoff_day)[0])

    vectors = schema.compute_sample_vectors(players.daily, rows, cutoff_days)

    np.testing.assert_allclose(vectors, expected, rtol=1e-6, atol=1e-9)
    precedes_first_day = cutoff_days < players.first_day[rows]
    assert precedes_first_day.any()
    assert not vectors[precedes_first_day].any()


def test_get_feature_names_returns_unique_readable_names():
    series_schema = SeriesSchema(
        columns=("spend", "level"), forward_filled_columns=("level",), event_names=("spend",)
    )
    item_series = series_schema.get_item_series(np.array([1]))
    series_indices = np.append(series_schema.non_item_series, item_series)
    schema = FeatureSchema.from_series(series_schema, series_indices)

    names = schema.get_feature_names(series_schema, ITEM_VOCABULARY)

    assert len(set(names)) == schema.feature_count
    assert {"skew of the daily change in level", "maximum of spend on '007'"} <= set(names)
