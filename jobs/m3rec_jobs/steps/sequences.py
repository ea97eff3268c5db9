"""Plan the run, build the vocabularies, and write each player's action sequences."""

from pyspark.sql import functions as F

from m3rec_jobs.datasets.actions import build_list_entries
from m3rec_jobs.datasets.packing import write_sequences
from m3rec_jobs.datasets.players import add_player_indices, summarize_game, summarize_players
from m3rec_jobs.datasets.vocabularies import fill_categories, index_targets
from m3rec_jobs.event_store.views import read_events
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.spark.parquet import read_parquet, write_parquet
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.intermediate import TARGETS
from m3rec_schemas.tables.logs import CATALOG


def run(context: RunContext) -> None:
    """Write the plan, `TARGETS` and `SEQUENCES` of the run `context`."""
    catalog = read_parquet(context.spark, CATALOG, context.list_table_files(CATALOG))
    events = fill_categories(read_events(context), catalog).withColumn("day", F.unix_date("day"))
    players = summarize_players(events).cache()

    launch_day, event_count, player_count = summarize_game(players).collect()[0]
    if not event_count:
        raise InputError(f"the logs contain no events up to {context.run_date}")
    RunPlan.from_history(launch_day, context.run_day, event_count, player_count).save_to_run(
        context
    )

    targets = index_targets(events, players, catalog, context.run_day)
    write_parquet(targets, context.get_table_directory(TARGETS))
    targets = read_parquet(context.spark, TARGETS, context.list_table_files(TARGETS))

    entries = build_list_entries(events, targets, context.game)
    write_sequences(context, add_player_indices(players, targets), entries)
    players.unpersist()
