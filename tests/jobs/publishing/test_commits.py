import random
from datetime import UTC, datetime, timedelta

import pytest

from m3rec_jobs.maintenance.retention import GRACE_PERIOD, apply_retention
from m3rec_jobs.orchestration.runner import STEPS_AFTER_INGEST, run_pipeline, run_step, start_run
from m3rec_jobs.publishing.commits import roll_back
from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.steps import STEP_NAMES
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from tests.support import stub_pipeline
from tests.support.stub_pipeline import POPULATED_TABLES, make_march_date
from tests.support.stub_readers import (
    read_latest_version_runs,
    read_recorded_runs,
    read_served_run_id,
)


def test_rerun_with_empty_table_removes_replaced_rows(stub_game, monkeypatch):
    run_pipeline(stub_game, make_march_date(1))
    other_tables = [contract for contract in POPULATED_TABLES if contract != PLAYER_GROUPS]
    monkeypatch.setattr(stub_pipeline, "POPULATED_TABLES", other_tables)
    run_pipeline(stub_game, make_march_date(1))
    table = PublishedTable(Warehouse.from_game(stub_game), PLAYER_GROUPS)
    assert table.open_latest_version().count() == 0


def test_random_runs_rollbacks_and_retention_match_reference_model(stub_game):
    rng = random.Random(3)
    run_ids_by_day = {}  # the reference model: a stack per day, with the live run on top
    for _ in range(20):
        run_count = sum(map(len, run_ids_by_day.values()))
        if rng.random() < 0.6 or run_count < 2:
            day = rng.randint(1, 3)
            run_ids_by_day.setdefault(day, []).append(
                run_pipeline(stub_game, make_march_date(day)).run_id
            )
        else:
            roll_back(Warehouse.from_game(stub_game))
            run_ids_by_day[max(run_ids_by_day)].pop()
            run_ids_by_day = {day: run_ids for day, run_ids in run_ids_by_day.items() if run_ids}
        latest_day = max(run_ids_by_day)

        if rng.random() < 0.2:
            after_grace_period = datetime.now(UTC) + GRACE_PERIOD + timedelta(hours=1)
            apply_retention(stub_game, STEP_NAMES, after_grace_period)
            # Of the replaced runs, only the next rollback's target keeps its files.
            for day, run_ids in run_ids_by_day.items():
                retained_count = 2 if day == latest_day else 1
                del run_ids[:-retained_count]

        expected_runs = {(day, run_ids[-1]) for day, run_ids in run_ids_by_day.items()}
        assert read_recorded_runs(stub_game) == expected_runs
        assert read_latest_version_runs(stub_game) == expected_runs
        assert read_served_run_id(stub_game) == run_ids_by_day[latest_day][-1]


def test_roll_back_requires_earlier_run(stub_game, invoke_cli):
    with pytest.raises(InputError, match="nothing is published"):
        invoke_cli("rollback")
    context = run_pipeline(stub_game, make_march_date(1))
    with pytest.raises(InputError, match="no run before 2024-03-01"):
        invoke_cli("rollback")
    assert read_served_run_id(stub_game) == context.run_id


def test_rolled_back_run_is_rejected_as_parent(stub_game, invoke_cli):
    restored_run = run_pipeline(stub_game, make_march_date(1))
    rolled_back_run = run_pipeline(stub_game, make_march_date(2))
    unfinished_run = start_run(stub_game, make_march_date(3))
    assert f"Live: 2024-03-01, run {restored_run.run_id}" in invoke_cli("rollback").stdout
    with pytest.raises(InputError, match=f"parent run {rolled_back_run.run_id} .* was rolled back"):
        for step in STEPS_AFTER_INGEST:
            run_step(unfinished_run, step)
    assert run_pipeline(stub_game, make_march_date(3)).parent.run_id == restored_run.run_id
