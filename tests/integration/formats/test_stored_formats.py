"""A warehouse of each released format version opens whole. `create_fixture.py` writes them."""

import logging
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from m3rec_jobs.event_store.erasure import ErasureList
from m3rec_jobs.event_store.store import EventStore
from m3rec_jobs.orchestration.runner import run_pipeline, run_steps
from m3rec_jobs.orchestration.status import GameStatus
from m3rec_jobs.query import query
from m3rec_jobs.storage.warehouse import FORMAT_VERSION, Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import load_game

LIVE_DATE = date(2024, 3, 29)
NEXT_DATE = date(2024, 3, 31)


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored_game(request, tmp_path):
    archive = Path(__file__).with_name(f"{request.param}.tar.xz")
    shutil.unpack_archive(archive, tmp_path, filter="data")
    return load_game(tmp_path / "game.yaml")


def assert_same_rows(actual, expected):
    assert sorted(map(repr, actual.to_dict("records"))) == sorted(
        map(repr, expected.to_dict("records"))
    )


def test_query_returns_every_stored_row(stored_game, tmp_path):
    expected_files = sorted((tmp_path / "expected").iterdir())
    assert expected_files
    for path in expected_files:
        expected = pd.read_parquet(path)
        assert len(expected), path.stem
        assert_same_rows(query(stored_game, f"FROM {path.stem}").to_pandas(), expected)


def test_status_reads_stored_journal(stored_game):
    status = GameStatus.from_game(stored_game)
    assert status.live_run.run_date == LIVE_DATE
    assert status.failed_step is None


def test_event_store_reserializes_manifest_and_erasure_list_without_loss(stored_game):
    warehouse = Warehouse.from_game(stored_game)
    store = EventStore(warehouse)
    for record, path in (
        (store.load_manifest(), warehouse.events_directory / "ledger.json"),
        (ErasureList.from_store(store), warehouse.root / "forgotten.json"),
    ):
        # Sets are serialized in any order, so the texts are compared as multisets of characters.
        assert sorted(record.model_dump_json()) == sorted(path.read_text())


def test_run_steps_refuses_run_with_other_cache_version(stored_game):
    with pytest.raises(InputError, match="started by another m3rec release"):
        run_steps(stored_game, LIVE_DATE, ["score"])


def test_next_run_keeps_stored_data_and_rebuilds_models(stored_game, spark, tmp_path, caplog):
    shutil.rmtree(tmp_path / "logs" / "2024-03-26")  # its events must come from the store
    with caplog.at_level(logging.INFO, "m3rec_jobs"):
        context = run_pipeline(stored_game, NEXT_DATE)
    assert "training from scratch" in caplog.text
    assert context.parent is None
    assert context.previous.run_date == LIVE_DATE

    earlier_rows = query(
        stored_game, "FROM player_recommendations WHERE run_date < $day", day=NEXT_DATE
    )
    expected_rows = pd.read_parquet(tmp_path / "expected" / "player_recommendations.parquet")
    assert_same_rows(earlier_rows.to_pandas(), expected_rows)

    groups = query(stored_game, "SELECT player_id, group_id FROM player_groups_latest").to_pandas()
    assert_same_rows(groups, pd.read_parquet(tmp_path / "next_player_groups.parquet"))
    assert "p7" not in set(groups.player_id)  # erased, but still in the log files
