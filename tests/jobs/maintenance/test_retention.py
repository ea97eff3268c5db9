from datetime import UTC, date, datetime, timedelta

import pytest

from m3rec_jobs.event_store.views import connect_events
from m3rec_jobs.maintenance.retention import GRACE_PERIOD, apply_retention
from m3rec_jobs.orchestration.runner import run_pipeline, start_run
from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import load_runs
from m3rec_jobs.runs.journal import get_step_lock_name, list_started_runs
from m3rec_jobs.steps import STEP_NAMES
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from tests.support.stub_pipeline import make_march_date, write_game
from tests.support.stub_readers import read_latest_version_runs


def list_run_directory_days(game):
    return [context.run_date.day for context, _ in list_started_runs(game)]


def count_data_files(game):
    table = PublishedTable(Warehouse.from_game(game), PLAYER_GROUPS)
    return len(list(table.directory.glob("run_date=*/*")))


def test_retention_keeps_active_run_its_parent_and_all_published_dates(stub_game):
    run_pipeline(stub_game, make_march_date(1))
    unfinished_run = start_run(stub_game, make_march_date(2))
    for day in (3, 3, 4, 5, 6, 7):
        run_pipeline(stub_game, make_march_date(day))
    assert list_run_directory_days(stub_game) == [1, 2, 5, 6, 7]
    assert count_data_files(stub_game) == 7

    after_grace_period = datetime.now(UTC) + GRACE_PERIOD + timedelta(hours=1)
    with unfinished_run.warehouse.acquire_lock(get_step_lock_name(unfinished_run, "rank")):
        apply_retention(stub_game, STEP_NAMES, after_grace_period)
    assert list_run_directory_days(stub_game) == [1, 2, 5, 6, 7]
    assert count_data_files(stub_game) == 6

    apply_retention(stub_game, STEP_NAMES, after_grace_period)
    assert list_run_directory_days(stub_game) == [5, 6, 7]
    assert {day for day, _ in read_latest_version_runs(stub_game)} == {1, 3, 4, 5, 6, 7}


def test_retention_expires_old_dates_except_rollback_target(stub_game, tmp_path):
    game = write_game(tmp_path, "retention: {published_days: 1}")
    for day in (1, 2, 3):
        run_pipeline(game, make_march_date(day))
    statuses = [run.status for run in load_runs(Warehouse.from_game(game))]
    assert statuses == ["expired", "live", "live"]
    assert {day for day, _ in read_latest_version_runs(game)} == {2, 3}


@pytest.mark.parametrize(
    ("event_days", "expected_first_date"), [(None, date(2024, 3, 5)), (10, date(2024, 3, 19))]
)
def test_retention_deletes_only_events_older_than_event_days(
    simulated_game_copy, event_days, expected_first_date
):
    retention = simulated_game_copy.retention.model_copy(update={"event_days": event_days})
    game = simulated_game_copy.model_copy(update={"retention": retention})
    apply_retention(game, STEP_NAMES)
    with connect_events(start_run(game, make_march_date(28))) as connection:
        (first_date,) = connection.execute("SELECT min(day) FROM events").fetchone()
    assert first_date == expected_first_date
