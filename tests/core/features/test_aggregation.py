import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3rec_core.data.time_series import DailySeries
from m3rec_core.features.aggregation import MAX_DAILY_VALUE, build_daily_series
from m3rec_core.features.vectors import FeatureSchema
from tests.support.purchase_data import ITEM_VOCABULARY, SERIES_SCHEMA, build_event_batch

LOG = pd.DataFrame(
    [
        (0, 5, 2, "login", -1, 1, None, 10, 3),
        (0, 5, 1, "login", -1, 1, None, 20, 4),
        (0, 5, 3, "purchase", 1, 2, 0.1, None, None),
        (0, 5, 3, "purchase", 1, 1, 0.2, None, None),
        (0, 5, 3, "purchase", 1, 1, 0.3, None, None),
        (0, 5, 3, "purchase", 0, 1, None, None, None),
        (0, 9, 4, "refund", -1, -1, -0.1, np.inf, None),
        (2, 7, 5, "login", -1, 1, None, 1e300, None),
    ],
    columns=["row", "day", "time", "event", "item", "quantity", "amount", "playtime", "level"],
)


def aggregate_log(log):
    return build_daily_series(build_event_batch(log), SERIES_SCHEMA, player_count=3)


def test_build_daily_series_aggregates_by_player_day_and_series():
    daily = aggregate_log(LOG)
    entries = zip(daily.row, daily.day, daily.series, daily.value, strict=True)
    values = {
        (row, day, SERIES_SCHEMA.get_name(series_index, ITEM_VOCABULARY)): value
        for row, day, series_index, value in entries
    }
    assert values == pytest.approx(
        {
            (0, 5, "events"): 6,
            (0, 5, "lifetime"): 0,
            (0, 5, "purchases"): 5,
            (0, 5, "spend"): 0.6,
            (0, 5, "playtime"): 30,
            (0, 5, "level"): 3,
            (0, 5, "'login' events"): 2,
            (0, 5, "'purchase' events"): 4,
            (0, 5, "purchases of 'gem'"): 1,
            (0, 5, "purchases of '007'"): 4,
            (0, 5, "spend on '007'"): 0.6,
            (0, 9, "events"): 1,
            (0, 9, "lifetime"): 4,
            (0, 9, "refunds"): 1,
            (2, 7, "events"): 1,
            (2, 7, "lifetime"): 0,
            (2, 7, "playtime"): MAX_DAILY_VALUE,
            (2, 7, "'login' events"): 1,
        }
    )


def test_build_daily_series_clips_values_so_that_features_are_finite():
    schema = FeatureSchema.from_series(SERIES_SCHEMA, SERIES_SCHEMA.non_item_series)
    assert np.isfinite(schema.compute_player_vectors(aggregate_log(LOG), cutoff_day=9)).all()


@given(st.permutations(range(len(LOG))))
def test_build_daily_series_is_bitwise_independent_of_event_order(order):
    expected = aggregate_log(LOG)
    actual = aggregate_log(LOG.iloc[order])
    for name in ("offsets", *DailySeries.get_column_names()):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
