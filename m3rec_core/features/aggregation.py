"""Aggregate players' events into daily series."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints
from m3rec_core.data.time_series import DailySeries
from m3rec_core.features.series import (
    EVENTS_SERIES,
    FIRST_COLUMN_SERIES,
    LIFETIME_SERIES,
    PURCHASES_SERIES,
    REFUNDS_SERIES,
    SERIES_PER_ITEM,
    SPEND_SERIES,
    SeriesSchema,
)

MAX_DAILY_VALUE = 1e18
"""Daily values are clipped to this magnitude, so that their squares fit in float32."""

type KeyedValues = tuple[Ints, Floats | Ints]
"""Distinct keys, each of which encodes a player, a day and a series, and the value of each."""


@dataclass(frozen=True)
class EventBatch:
    """The events of a batch of players, in any order. Every array is [events]."""

    row: Ints  # the player's index in the batch
    day: Ints
    time: Ints
    event: Ints  # an index into `SeriesSchema.event_names`, or -1
    item: Ints  # the item bought, or -1
    is_refund: Bools
    quantity: Floats
    amount: Floats
    columns: tuple[Floats, ...]  # one per `SeriesSchema.columns`; NaN for a missing value


def build_daily_series(events: EventBatch, schema: SeriesSchema, player_count: int) -> DailySeries:
    """Aggregate `events` by day into the series of `schema`, for `player_count` players.

    The result is bitwise identical for any order of the events.
    """
    if not len(events.day):
        return DailySeries.create_empty(player_count)
    min_day = int(events.day.min())
    day_count = int(np.ptp(events.day)) + 1
    player_days, event_player_day, event_counts = np.unique(
        events.row.astype(np.int64) * day_count + (events.day - min_day),
        return_inverse=True,
        return_counts=True,
    )
    row, day_offset = np.divmod(player_days, day_count)
    lifetime_days = day_offset - day_offset[np.searchsorted(row, row)]

    # An entry's key is (its index in `player_days`) * `series_count` + its series index.
    series_count = schema.first_item_series + SERIES_PER_ITEM * (int(events.item.max()) + 1)
    player_day_keys = np.arange(len(player_days)) * series_count
    event_keys = event_player_day * series_count
    aggregates = [
        (player_day_keys + EVENTS_SERIES, event_counts),
        (player_day_keys + LIFETIME_SERIES, lifetime_days),
        *_count_events(events, event_keys, schema),
        *_sum_purchases(events, event_keys, schema),
        *_aggregate_columns(events, event_keys, schema),
    ]
    keys = np.concatenate([keys for keys, _ in aggregates])
    values = np.concatenate([values for _, values in aggregates])

    order = np.argsort(keys, kind="stable")
    entry_player_day, series = np.divmod(keys[order], series_count)
    return DailySeries(
        offsets=np.searchsorted(row[entry_player_day], np.arange(player_count + 1)),
        day=(day_offset[entry_player_day] + min_day).astype(np.int32),
        series=series.astype(np.int32),
        value=values[order].clip(-MAX_DAILY_VALUE, MAX_DAILY_VALUE),
    )


def _count_events(events: EventBatch, event_keys: Ints, schema: SeriesSchema) -> list[KeyedValues]:
    """Return the daily counts of each event name in `schema`, and of refunds."""
    has_series = events.event >= 0
    name_keys = event_keys[has_series] + schema.first_event_series + events.event[has_series]
    refund_keys = event_keys[events.is_refund] + REFUNDS_SERIES
    return [np.unique(name_keys, return_counts=True), np.unique(refund_keys, return_counts=True)]


def _sum_purchases(events: EventBatch, event_keys: Ints, schema: SeriesSchema) -> list[KeyedValues]:
    """Return the daily quantity and spend, over all items and per item."""
    is_purchase = events.item >= 0
    keys = event_keys[is_purchase]
    quantity = events.quantity[is_purchase]
    amount = events.amount[is_purchase]
    item_series = schema.get_item_series(events.item[is_purchase].astype(np.int64))
    item_purchases_series, item_spend_series = item_series.reshape(-1, SERIES_PER_ITEM).T
    return [
        _sum_by_key(keys + PURCHASES_SERIES, quantity),
        _sum_by_key(keys + SPEND_SERIES, amount),
        _sum_by_key(keys + item_purchases_series, quantity),
        _sum_by_key(keys + item_spend_series, amount),
    ]


def _aggregate_columns(
    events: EventBatch, event_keys: Ints, schema: SeriesSchema
) -> list[KeyedValues]:
    """Return the daily last value of each forward-filled column, and the sum of each other."""
    aggregates = []
    for index, (name, values) in enumerate(zip(schema.columns, events.columns, strict=True)):
        keys = event_keys + FIRST_COLUMN_SERIES + index
        if name in schema.forward_filled_columns:
            aggregates.append(_select_last_by_key(keys, values, events.time))
        else:
            aggregates.append(_sum_by_key(keys, values))
    return aggregates


def _sum_by_key(keys: Ints, values: Floats) -> KeyedValues:
    order = _sort_finite_values(values, keys)
    distinct_keys, starts = np.unique(keys[order], return_index=True)
    clipped_values = values[order].clip(-MAX_DAILY_VALUE, MAX_DAILY_VALUE)
    return distinct_keys, np.add.reduceat(clipped_values, starts)


def _select_last_by_key(keys: Ints, values: Floats, time: Ints) -> KeyedValues:
    descending_order = _sort_finite_values(values, keys, time)[::-1]
    distinct_keys, starts = np.unique(keys[descending_order], return_index=True)
    return distinct_keys, values[descending_order[starts]]


def _sort_finite_values(values: Floats, *sort_keys: Ints) -> Ints:
    """Return the indices of the finite `values`, sorted by `sort_keys` and then by value.

    The last criterion makes sums and ties independent of the input order.
    """
    indices = np.flatnonzero(np.isfinite(values))
    return indices[np.lexsort([column[indices] for column in (values, *reversed(sort_keys))])]
