"""After any fault in a run, readers see one complete run, and the next attempt completes it."""

import shutil
from collections import Counter

import pytest

from m3rec_jobs.orchestration import parent_selection
from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.orchestration.status import GameStatus
from m3rec_jobs.publishing.commits import roll_back
from m3rec_jobs.publishing.runs import load_runs
from m3rec_jobs.steps import STEP_NAMES
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.published import PUBLISHED
from tests.support.stub_faults import (
    inject_delay,
    kill_process,
    run_with_fault,
    simulate_full_disk,
    start_with_fault,
)
from tests.support.stub_pipeline import (
    clear_failing_step,
    make_march_date,
    pop_executed_steps,
    set_catalog_item,
    set_failing_step,
    write_game,
)
from tests.support.stub_readers import (
    read_latest_version_runs,
    read_recorded_runs,
    read_served_run_id,
)

COMMIT_COUNT = len(PUBLISHED) + 1  # the last commit is that of `runs`
# The injection points of `run_pipeline`:
POINT_COUNT = len(STEP_NAMES) + COMMIT_COUNT
FIRST_COMMIT_POINT = STEP_NAMES.index("publish")
LAST_COMMIT_POINT = FIRST_COMMIT_POINT + COMMIT_COUNT - 1


def copy_game(game, directory):
    game_copy = write_game(directory)
    shutil.copytree(game.warehouse, game_copy.warehouse)
    return game_copy


def assert_published_runs(game, expected_runs):
    assert read_recorded_runs(game) == expected_runs
    assert read_latest_version_runs(game) == expected_runs


def run_days_concurrently(game, days):
    processes = [
        start_with_fault(run_pipeline, game, make_march_date(day), fault=inject_delay)
        for day in days
    ]
    for process in processes:
        process.join()
        assert process.exitcode == 0


@pytest.mark.parametrize(
    ("fault", "injection_points"),
    [
        (kill_process, range(POINT_COUNT)),
        (
            simulate_full_disk,
            [1, FIRST_COMMIT_POINT - 1, *range(FIRST_COMMIT_POINT, LAST_COMMIT_POINT + 1, 2)],
        ),
    ],
)
def test_rerun_recovers_from_fault_at_each_injection_point(
    stub_game, tmp_path, fault, injection_points
):
    first_run_id = run_pipeline(stub_game, make_march_date(1)).run_id
    replaced_run_id = run_pipeline(stub_game, make_march_date(2)).run_id
    for point in injection_points:
        game = copy_game(stub_game, tmp_path / str(point))
        run_with_fault(run_pipeline, game, make_march_date(2), fault=fault, injection_point=point)
        runs_after_fault = read_recorded_runs(game)
        served_run_id_after_fault = read_served_run_id(game)
        assert GameStatus.from_game(game).exit_code == 1
        steps_before_fault = pop_executed_steps(game)

        new_run_id = run_pipeline(game, make_march_date(2)).run_id

        live_run_id_after_fault = new_run_id if point >= LAST_COMMIT_POINT else replaced_run_id
        assert runs_after_fault == {(1, first_run_id), (2, live_run_id_after_fault)}
        assert served_run_id_after_fault in (replaced_run_id, new_run_id)
        assert_published_runs(game, {(1, first_run_id), (2, new_run_id)})
        assert read_served_run_id(game) == new_run_id
        statuses = [run.status for run in load_runs(Warehouse.from_game(game))]
        assert statuses == ["live", "replaced", "live"]
        # `ingest` always runs, to detect changed logs. Otherwise only the faulted step repeats.
        repeated_steps = set(pop_executed_steps(game)) & set(steps_before_fault)
        assert repeated_steps <= {"ingest", *steps_before_fault[-1:]}
        assert GameStatus.from_game(game).exit_code == 0


@pytest.mark.parametrize("fault", [kill_process, simulate_full_disk])
def test_first_publish_recovers_from_fault(stub_game, fault):
    run_with_fault(
        run_pipeline,
        stub_game,
        make_march_date(1),
        fault=fault,
        injection_point=FIRST_COMMIT_POINT + 1,
    )
    assert load_runs(Warehouse.from_game(stub_game)) == []
    context = run_pipeline(stub_game, make_march_date(1))
    assert_published_runs(stub_game, {(1, context.run_id)})


def test_next_publish_reverts_partial_commit_of_other_date(stub_game):
    first_run_id = run_pipeline(stub_game, make_march_date(1)).run_id
    run_with_fault(
        run_pipeline,
        stub_game,
        make_march_date(2),
        fault=kill_process,
        injection_point=FIRST_COMMIT_POINT,
    )
    third_run_id = run_pipeline(stub_game, make_march_date(3)).run_id
    assert_published_runs(stub_game, {(1, first_run_id), (3, third_run_id)})


@pytest.mark.parametrize("point", [0, COMMIT_COUNT - 1])
def test_roll_back_after_kill_removes_exactly_one_run(stub_game, point):
    first_run_id = run_pipeline(stub_game, make_march_date(1)).run_id
    second_run_id = run_pipeline(stub_game, make_march_date(2)).run_id
    run_pipeline(stub_game, make_march_date(3))
    warehouse = Warehouse.from_game(stub_game)
    run_with_fault(roll_back, warehouse, fault=kill_process, injection_point=point)
    roll_back(warehouse)
    assert_published_runs(stub_game, {(1, first_run_id), (2, second_run_id)})
    assert read_served_run_id(stub_game) == second_run_id


def test_concurrent_runs_of_same_date_share_one_run(stub_game):
    run_days_concurrently(stub_game, [1, 1])
    (run,) = load_runs(Warehouse.from_game(stub_game))
    assert read_latest_version_runs(stub_game) == {(1, run.run_id)}
    assert Counter(pop_executed_steps(stub_game)) == Counter([*STEP_NAMES, "ingest"])


def test_concurrent_backfill_does_not_displace_later_date(stub_game):
    run_days_concurrently(stub_game, [20, 1, 2])
    run_ids_by_day = dict(read_recorded_runs(stub_game))
    assert set(run_ids_by_day) == {1, 2, 20}
    assert read_served_run_id(stub_game) == run_ids_by_day[20]


@pytest.mark.parametrize("changed_input", ["logs", "settings", "code"])
def test_failed_run_is_not_resumed_after_input_changes(
    stub_game, tmp_path, monkeypatch, changed_input
):
    game = stub_game
    set_failing_step(game, "check")
    with pytest.raises(InputError, match="injected failure in check"):
        run_pipeline(game, make_march_date(1))
    assert not Warehouse.from_game(game).published_directory.exists()
    clear_failing_step(game)
    pop_executed_steps(game)

    if changed_input == "logs":
        set_catalog_item(game, "bow")
    elif changed_input == "code":
        monkeypatch.setattr(parent_selection, "compute_code_version", lambda: "newer")
    else:
        game = write_game(tmp_path, "top_k: 3")
    run_pipeline(game, make_march_date(1))
    assert pop_executed_steps(game) == list(STEP_NAMES)
