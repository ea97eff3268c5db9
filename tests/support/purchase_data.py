"""Synthetic purchase logs, and builders that convert them to the core's arrays without Spark.

A log is a DataFrame with the columns `row` (the player), `day`, `event` and `item` (-1 for none).
The columns `time`, `quantity`, `amount`, `playtime` and `level` are optional.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from m3rec_core.data.time_series import GroupAssignments, Sequences
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.features.aggregation import EventBatch, build_daily_series
from m3rec_core.features.series import SeriesSchema
from m3rec_core.players import Players

SERIES_SCHEMA = SeriesSchema(
    columns=("playtime", "level"),
    forward_filled_columns=("level",),
    event_names=("login", "purchase"),
)
ITEM_VOCABULARY = Vocabulary(pa.array(["gem", "007"]), np.zeros(2, int))
LEVEL_COUNT = 8
"""The number of levels in `generate_level_log`, each of which has one item."""
DAYS_PER_LEVEL = 12


def generate_level_log(player_count=300, day_count=60, seed=0):
    """Return a log in which players mostly buy the item whose index is their current level.

    The level is visible only in the daily series.
    """
    rng = np.random.default_rng(seed)
    first_day = rng.integers(day_count - 5, size=player_count)
    first_level = rng.integers(LEVEL_COUNT, size=player_count)
    has_joined = np.arange(day_count) >= first_day[:, None]
    row, day = np.nonzero(has_joined & (rng.random((player_count, day_count)) < 0.4))
    level = (first_level[row] + (day - first_day[row]) // DAYS_PER_LEVEL) % LEVEL_COUNT
    logins = pd.DataFrame({"row": row, "day": day, "event": "login", "item": -1, "level": level})

    purchases = logins[rng.random(len(logins)) < 0.2]
    follows_level = rng.random(len(purchases)) < 0.9
    item = np.where(follows_level, purchases.level, rng.integers(LEVEL_COUNT, size=len(purchases)))
    purchases = purchases.assign(event="purchase", item=item, amount=1.0 + item)
    return pd.concat([logins, purchases], ignore_index=True)


def build_purchase_log(entries):
    """Return a log of (row, day, item) or (row, day, item, time) `entries`. Item -1 is a login."""
    log = pd.DataFrame(entries, columns=["row", "day", "item", "time"][: len(entries[0])])
    return log.assign(event=np.where(log["item"] < 0, "login", "purchase"))


def build_event_batch(log):
    """Convert `log` to an `EventBatch` for `SERIES_SCHEMA`."""
    optional_columns = ("amount", *SERIES_SCHEMA.columns)
    log = log.assign(**{name: log.get(name, np.nan) for name in optional_columns})
    return EventBatch(
        row=log.row.to_numpy(),
        day=log.day.to_numpy(),
        time=log.get("time", log.day).to_numpy(),
        event=pd.Index(SERIES_SCHEMA.event_names).get_indexer(log.event),
        item=log["item"].to_numpy(),
        is_refund=(log.event == "refund").to_numpy(),
        quantity=np.asarray(log.get("quantity", np.ones(len(log))), float),
        amount=log.amount.to_numpy(float),
        columns=tuple(log[name].to_numpy(float) for name in SERIES_SCHEMA.columns),
    )


def build_sequences(entries, player_count):
    """Return the `Sequences` of (row, day, target) or (row, day, target, time) `entries`."""
    actions = sorted(
        (row, day, time[0] if time else day, target) for row, day, target, *time in entries
    )
    row, day, time, target = np.array(actions, int).reshape(-1, 4).T.copy()
    return Sequences(np.searchsorted(row, np.arange(player_count + 1)), day, target, time)


def build_players(log):
    """Return the players of `log` at its last day, with their purchases as the task `buy`."""
    log = log.assign(row=pd.factorize(log.row, sort=True)[0])
    player_count = log.row.max() + 1
    purchases = log[log["item"] >= 0].filter(["row", "day", "item", "time"]).to_numpy()
    return Players(
        cutoff_day=int(log.day.max()),
        player=np.arange(player_count),
        first_day=log.groupby("row").day.min().to_numpy(),
        tasks={"buy": build_sequences(purchases, player_count)},
        received={},
        blocks=Sequences.create_empty(player_count),
        daily=build_daily_series(build_event_batch(log), SERIES_SCHEMA, player_count),
        memberships=GroupAssignments.create_empty(player_count),
    )
