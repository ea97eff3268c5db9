"""Erase players from the whole warehouse. After a crash, repeating the call completes it."""

import io
import logging
from collections.abc import Set

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from m3rec_jobs.event_store.erasure import erase_player_events
from m3rec_jobs.event_store.segments import iter_batches, set_column
from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.maintenance.published_erasure import erase_published_rows
from m3rec_jobs.publishing.runs import load_runs
from m3rec_jobs.runs.context import RunContext, read_table_files
from m3rec_jobs.runs.journal import ATTEMPTS_DIRECTORY_NAME, RunMetadata, list_started_runs
from m3rec_jobs.storage.files import remove_directory, write_atomically
from m3rec_jobs.storage.warehouse import PUBLISH_LOCK, STEPS_LOCK, Warehouse
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.logs import CATALOG

log = logging.getLogger(__name__)


def erase_players(game: GameConfig, player_ids: Set[str]) -> int:
    """Erase `player_ids` from the warehouse of `game`, after waiting for any running steps.

    Return the number of rows deleted from the live runs' published tables.
    """
    warehouse = Warehouse.get_or_create(game)
    player_id_array = pa.array(sorted(player_ids), pa.string())
    with warehouse.acquire_lock(STEPS_LOCK), warehouse.acquire_lock(PUBLISH_LOCK):
        log.debug("Erasing events")
        for player_id in _find_unknown_players(warehouse, player_id_array):
            log.warning(
                "No event contains the player id '%s': it may be mistyped or already erased",
                player_id,
            )
        erase_player_events(game, player_ids)

        log.debug("Erasing models, reports and intermediate tables")
        _erase_run_directories(game, player_id_array)
        remove_directory(warehouse.reports_directory)
        for log_path in warehouse.spark_log_path.parent.glob("*.log"):
            log_path.write_bytes(b"")  # truncated instead of deleted: a JVM may have it open

        log.debug("Erasing published rows")
        return erase_published_rows(warehouse, player_id_array)


def _find_unknown_players(warehouse: Warehouse, player_ids: pa.Array) -> list[str]:
    """Return the `player_ids` that are neither the player nor the friend of any stored event."""
    unknown_ids = player_ids
    for path in EventStore(warehouse).list_files(SEGMENT):
        for events in iter_batches(path, ["player_id", "friend_id"]):
            for column in events.columns:
                unknown_ids = unknown_ids.filter(pc.invert(pc.is_in(unknown_ids, column.unique())))
            if not len(unknown_ids):
                return []
    return unknown_ids.to_pylist()


def _erase_run_directories(game: GameConfig, player_ids: pa.Array) -> None:
    """Delete the directories of unpublished runs, and the player data in those of the others."""
    warehouse = Warehouse.from_game(game)
    published_run_ids = {run.run_id for run in load_runs(warehouse)}
    published_contexts = [
        context for context, _ in list_started_runs(game) if context.run_id in published_run_ids
    ]
    published_directories = {context.directory for context in published_contexts}
    for directory in set(warehouse.runs_directory.glob("*/*")) - published_directories:
        remove_directory(directory)
    for context in published_contexts:
        metadata = RunMetadata.load_from_run(context)
        metadata.models_erased = True
        metadata.save_to_run(context)
        _delete_player_files(context)
        _nullify_creator_ids(context, player_ids)


def _delete_player_files(context: RunContext) -> None:
    """Delete a run's files, except its JSON records, group centroids and catalog."""
    retained_directories = [
        context.directory / ATTEMPTS_DIRECTORY_NAME,
        context.create_model_directory("groups"),
        context.get_table_directory(CATALOG),
    ]
    for path in list(context.directory.glob("**/*")):
        is_json_record = path.parent == context.directory and path.suffix == ".json"
        if path.is_file() and not is_json_record and path.parent not in retained_directories:
            path.unlink()


def _nullify_creator_ids(context: RunContext, player_ids: pa.Array) -> None:
    """Set `creator_id` to null in the run's catalog wherever it is one of `player_ids`."""
    for path in context.list_table_files(CATALOG):
        catalog = read_table_files(CATALOG, [path])
        is_erased = pc.is_in(catalog["creator_id"], player_ids)
        creator_ids = pc.if_else(is_erased, None, catalog["creator_id"])
        buffer = io.BytesIO()
        pq.write_table(set_column(catalog, "creator_id", creator_ids), buffer)
        write_atomically(path, buffer.getvalue())
