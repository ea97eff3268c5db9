"""Stub steps that finish immediately. The runner and the Delta commits are the real ones.

The stubs may run in a child process, so tests control and observe them through files in the game
file's directory.
"""

from datetime import date
from pathlib import Path

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.event_store.views import save_run_manifest
from m3rec_jobs.publishing.sorting import sort_table
from m3rec_jobs.steps.publish import MAX_DRIVER_ROWS, ROWS_PER_FILE, publish_files
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import load_game
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from m3rec_schemas.tables.logs import CATALOG
from m3rec_schemas.tables.published import PUBLISHED
from m3rec_schemas.tables.recommendations import (
    CHOICES,
    DEFAULT_RECOMMENDATIONS,
    PLAYER_RECOMMENDATIONS,
)

# The warehouse path contains characters that are special in URIs and glob patterns.
GAME_YAML = """
game: stub
logs: logs
warehouse: ware house [%20é]
tasks:
  buy: {events: [purchase], predicts: item, repeats: true}
  friend: {events: [friend], predicts: player, repeats: false}
"""
PLAYER_IDS = ["ann", "bob", "cyd"]
DEFAULT_ITEM_ID = "axe"
POPULATED_TABLES = (PLAYER_RECOMMENDATIONS, DEFAULT_RECOMMENDATIONS, PLAYER_GROUPS)
"""The published tables to which the stubs write rows."""

ITEM_ID_FILE_NAME = "item_id"
FAILING_STEP_FILE_NAME = "failing_step"
EXECUTED_STEPS_FILE_NAME = "executed_steps"


def make_march_date(day):
    """Return the date with the day of the month `day` in March 2024."""
    return date(2024, 3, day)


def write_game(directory, extra_yaml=""):
    """Write the stub game file to `directory` with `extra_yaml` appended, and return its config."""
    directory.mkdir(exist_ok=True)
    (directory / "game.yaml").write_text(GAME_YAML + extra_yaml)
    return load_game(directory / "game.yaml")


def set_catalog_item(game, item_id):
    """Make later runs of `game` ingest and recommend `item_id`, as if the logs had changed."""
    _get_control_path(game, ITEM_ID_FILE_NAME).write_text(item_id)


def set_failing_step(game, step_name):
    """Make the step `step_name` of `game` raise `InputError`."""
    _get_control_path(game, FAILING_STEP_FILE_NAME).write_text(step_name)


def clear_failing_step(game):
    """Undo `set_failing_step` for `game`."""
    _get_control_path(game, FAILING_STEP_FILE_NAME).unlink()


def pop_executed_steps(game):
    """Return the names of the steps that have completed for `game` since the last call."""
    step_names = _read_control_file(game, EXECUTED_STEPS_FILE_NAME).split()
    _get_control_path(game, EXECUTED_STEPS_FILE_NAME).unlink(missing_ok=True)
    return step_names


def get_stub_code_version():
    """Replace `compute_code_version`, which hashes every source file."""
    return "stub"


def run_stub_step(step, context):
    """Replace `Step.run`. Only `ingest`, `score` and `publish` write to the warehouse."""
    if step.name == _read_control_file(context.game, FAILING_STEP_FILE_NAME):
        raise InputError(f"injected failure in {step.name}")
    if step.name == "ingest":
        _write_ingest_outputs(context)
    elif step.name == "score":
        write_score_outputs(context)
    elif step.name == "publish":
        _publish_populated_tables(context)
    with _get_control_path(context.game, EXECUTED_STEPS_FILE_NAME).open("a") as file:
        print(step.name, file=file)


def write_score_outputs(context):
    """Write the tables of the run `context`, recommending its one item and all other players."""
    item_id = context.read_table(CATALOG)["item_id"][0].as_py()
    player_rows = [row for player_id in PLAYER_IDS for row in _build_list_rows(player_id, item_id)]
    context.write_table(PLAYER_RECOMMENDATIONS, player_rows)
    context.write_table(DEFAULT_RECOMMENDATIONS, _build_list_rows(None, item_id))
    context.write_table(PLAYER_GROUPS, {"player_id": PLAYER_IDS, "group_id": [0, 0, 1]})
    choice = {"task": "buy", "level": "player", "model": "popular", "why": "A stub."}
    context.write_table(CHOICES, [choice])


def _build_list_rows(player_id, item_id):
    target_ids_by_task = {
        "buy": [item_id],
        "friend": [friend_id for friend_id in PLAYER_IDS if friend_id != player_id],
    }
    return [
        {
            "player_id": player_id,
            "task": task,
            "rank": rank,
            "target_id": target_id,
            "score": 1.0,
            "model": "popular",
            "reason": "popular",
            "arm": None,
        }
        for task, target_ids in target_ids_by_task.items()
        for rank, target_id in enumerate(target_ids, start=1)
    ]


def _write_ingest_outputs(context):
    save_run_manifest(context, IngestManifest())
    item_id = _read_control_file(context.game, ITEM_ID_FILE_NAME) or DEFAULT_ITEM_ID
    context.write_table(CATALOG, [dict.fromkeys(CATALOG.schema.names) | {"item_id": item_id}])


def _publish_populated_tables(context):
    sorted_files = {contract: [] for contract in PUBLISHED}
    for contract in POPULATED_TABLES:
        sorted_files[contract] = sort_table(
            context, contract, rows_per_file=ROWS_PER_FILE, max_driver_rows=MAX_DRIVER_ROWS
        )
    publish_files(context, sorted_files)


def _get_control_path(game, file_name):
    return Path(game.logs).with_name(file_name)


def _read_control_file(game, file_name):
    path = _get_control_path(game, file_name)
    return path.read_text() if path.exists() else ""
