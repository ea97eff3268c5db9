from pathlib import Path

import pyarrow.parquet as pq
import pytest

from m3rec_jobs.maintenance.erasure import erase_players
from m3rec_jobs.orchestration.runner import STEPS_AFTER_INGEST, run_pipeline, run_step, start_run
from m3rec_jobs.publishing.commits import roll_back
from m3rec_jobs.query import query
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from tests.support.published_tables import find_files_containing
from tests.support.stub_faults import kill_process, run_with_fault
from tests.support.stub_pipeline import make_march_date, set_catalog_item
from tests.support.stub_readers import (
    read_latest_version_runs,
    read_recorded_runs,
    read_served_run_id,
)

CREATORS_BY_RECOMMENDATION_COUNT_SQL = """
    SELECT target_id FROM player_recommendations
    WHERE task = 'friend' AND target_id IN (SELECT creator_id FROM catalog)
    GROUP BY ALL ORDER BY count(*) DESC, 1
"""
DISTINCT_RECOMMENDATIONS_SQL = """
    SELECT DISTINCT player_id, task, rank, target_id FROM player_recommendations ORDER BY ALL
"""


def test_erase_players_removes_id_from_every_file_even_after_reingestion(
    simulated_game_copy, caplog
):
    game = simulated_game_copy
    player_id = query(game, CREATORS_BY_RECOMMENDATION_COUNT_SQL)["target_id"][0].as_py()
    top_level_directories = {
        path.relative_to(game.warehouse).parts[0] for path in find_files_containing(game, player_id)
    }
    assert {"events", "nights", "published"} <= top_level_directories

    erase_players(game, {player_id, "mistyped"})
    assert [record.args for record in caplog.records if "No event" in record.msg] == [("mistyped",)]
    assert find_files_containing(game, player_id) == []

    # Deliver the same events again in files with different bytes.
    for path in Path(game.logs).rglob("*.parquet"):
        pq.write_table(pq.ParquetFile(path).read(), path, compression="gzip")
    context = start_run(game, make_march_date(29))
    assert find_files_containing(game, player_id) == []
    assert context.parent is None
    assert context.previous.run_date == make_march_date(28)


def test_erase_players_renumbers_ranks_in_every_run_and_keeps_item_with_same_id(
    stub_game, invoke_cli
):
    set_catalog_item(stub_game, "ann")
    first_run_id = run_pipeline(stub_game, make_march_date(1)).run_id
    replaced_run_id = run_pipeline(stub_game, make_march_date(2)).run_id
    latest_run_id = run_pipeline(stub_game, make_march_date(2)).run_id

    assert "14 published rows" in invoke_cli("forget", "ann").stdout

    expected_runs = {(1, first_run_id), (2, latest_run_id)}
    assert read_recorded_runs(stub_game) == expected_runs
    assert read_latest_version_runs(stub_game) == expected_runs
    assert read_served_run_id(stub_game) == latest_run_id
    roll_back(Warehouse.from_game(stub_game))
    assert read_served_run_id(stub_game) == replaced_run_id
    rows = query(stub_game, DISTINCT_RECOMMENDATIONS_SQL).to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("bob", "buy", 1, "ann"),
        ("bob", "friend", 1, "cyd"),
        ("cyd", "buy", 1, "ann"),
        ("cyd", "friend", 1, "bob"),
    ]


def test_erase_players_clears_delta_history_and_manifest_when_repeated_after_kill(stub_game):
    for day in (1, 2):
        run_pipeline(stub_game, make_march_date(day))
    assert Warehouse.from_game(stub_game).manifest_path in find_files_containing(stub_game, "cyd")
    run_with_fault(erase_players, stub_game, {"cyd"}, fault=kill_process, injection_point=1)
    erase_players(stub_game, {"cyd"})
    assert find_files_containing(stub_game, "cyd") == []


def test_erase_players_invalidates_unfinished_run(stub_game):
    context = start_run(stub_game, make_march_date(1))
    erase_players(stub_game, {"ann"})
    with pytest.raises(InputError, match="start again"):
        run_step(context, STEPS_AFTER_INGEST[0])
