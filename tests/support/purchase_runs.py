"""Runs of the `features`, `groups` and `train_purchases` steps on Spark, from synthetic logs."""

from dataclasses import replace

import pandas as pd

from m3rec_core.players import Players
from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.steps import features, groups, ingest, sequences, train_purchases
from m3rec_schemas.days import to_date
from m3rec_schemas.tables.intermediate import DAILY, MEMBERSHIPS
from tests.conftest import create_run_context
from tests.support.purchase_data import generate_level_log

FIRST_DAY = 19_000
"""A log's day 0, in days since 1970."""
RUN_DAY = FIRST_DAY + 58
LEVEL_COLUMN = "it's a level"
GAME_SETTINGS = {
    "purchases": {"task": "buy", "models": ["trees", "dnn"], "batches": 14, "dnn_units": 16},
    "series": {LEVEL_COLUMN: "last"},
    "groups": {"count": 4},
}
LEVEL_LOG = generate_level_log(400)


def select_log_until(log, cutoff_day):
    """Return the events of `log` up to `cutoff_day`, which is in days since 1970."""
    return log[FIRST_DAY + log.day <= cutoff_day]


def run_through_features(directory, log, run_day=RUN_DAY, parent=None, **game_settings):
    """Write `log` under `directory`, run the steps up to `features`, and return the context."""
    run_date = to_date(run_day)
    context = create_run_context(directory, run_date, **GAME_SETTINGS | game_settings)
    context = replace(context, parent=parent, previous=parent)
    _write_log(select_log_until(log, run_day), directory / "logs")
    ingest.ingest_logs(context)
    sequences.run(context)
    features.run(context)
    return context


def run_through_training(directory, log, run_day=RUN_DAY, **game_settings):
    """Like `run_through_features`, and also run `groups` and `train_purchases`."""
    context = run_through_features(directory, log, run_day, **game_settings)
    groups.run(context)
    train_purchases.run(context)
    return context


def read_known_players(context, cutoff_day):
    """Return the players of the run `context` who are known at `cutoff_day`, as of that day."""
    shards = list(ShardReader(context, DAILY, MEMBERSHIPS))
    return Players.concat(shards).select_known_at(cutoff_day)


def _write_log(log, log_directory):
    log = log.reindex(columns=[*LEVEL_LOG.columns, "quantity"])
    events = log.rename(columns={"level": LEVEL_COLUMN}).assign(
        ts=pd.to_datetime(FIRST_DAY + log.day, unit="D", utc=True),
        player_id="p" + log.row.astype(str),
        item_id=("pack" + log["item"].astype(str)).where(log["item"] >= 0),
    )
    log_directory.mkdir()
    events.to_parquet(log_directory / "events.parquet", index=False)
