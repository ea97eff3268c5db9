"""Aggregate each player's events into daily series."""

from m3rec_jobs.datasets.daily import build_series_schema, encode_events, write_daily_table
from m3rec_jobs.datasets.series import save_series_schema
from m3rec_jobs.event_store.views import read_events
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.spark.parquet import read_parquet
from m3rec_schemas.tables.intermediate import TARGETS


def run(context: RunContext) -> None:
    """Write the series schema and the `daily` table of the run `context`."""
    events = read_events(context)
    targets = read_parquet(context.spark, TARGETS, context.list_table_files(TARGETS))
    first_cutoff_day = RunPlan.load_from_run(context).cutoff_days[0]

    series_schema = build_series_schema(events, context.game, first_cutoff_day)
    encoded_events = encode_events(events, targets, series_schema, context.game)

    save_series_schema(context, series_schema)
    write_daily_table(context, encoded_events, series_schema)
