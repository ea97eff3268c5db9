import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from m3rec_jobs.orchestration.runner import run_pipeline, start_run
from m3rec_jobs.orchestration.status import GameStatus
from m3rec_jobs.runs.journal import get_step_lock_name, load_attempts
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from tests.support.stub_pipeline import clear_failing_step, make_march_date, set_failing_step

SLOW_IMPORTS = {"pyspark", "torch", "pandas", "numba", "great_expectations", "deltalake", "typer"}


@pytest.mark.parametrize(
    ("arguments", "expected_imports"),
    [(["--help"], {"typer"}), (["status", "game.yaml"], {"typer", "deltalake"})],
)
def test_help_and_status_import_only_required_packages(
    stub_game, tmp_path, arguments, expected_imports
):
    run_pipeline(stub_game, make_march_date(1))
    program = "from m3rec_jobs.cli import main; main()"
    command_line = [sys.executable, "-X", "importtime", "-c", program, *arguments]
    result = subprocess.run(command_line, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported_modules = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported_modules & SLOW_IMPORTS == expected_imports


def test_status_reports_live_run_staleness_and_latest_failure(stub_game, invoke_cli):
    assert invoke_cli("status").exit_code == 2
    assert "Published 2024-03-05" in invoke_cli("run", "--date", "2024-03-05").stdout
    result = invoke_cli("status")
    assert result.exit_code == 0
    assert "Live: 2024-03-05" in result.stdout
    assert "buy, player lists: popular. A stub." in result.stdout
    stale_time = datetime.now(UTC) + timedelta(hours=37)
    assert GameStatus.from_game(stub_game, stale_time).exit_code == 2

    set_failing_step(stub_game, "rank")
    with pytest.raises(InputError):
        run_pipeline(stub_game, make_march_date(6))
    clear_failing_step(stub_game)
    run_pipeline(
        stub_game, make_march_date(1)
    )  # an earlier date's success must not mask the failure
    result = invoke_cli("status")
    assert result.exit_code == 1
    assert "in rank: injected failure in rank" in result.stdout
    report_path = next(Warehouse.from_game(stub_game).reports_directory.glob("2024-03-06*"))
    assert "injected failure in rank" in report_path.read_text()

    run_pipeline(stub_game, make_march_date(6))
    assert invoke_cli("status").exit_code == 0


def test_status_distinguishes_running_step_from_killed_step(stub_game):
    context = start_run(stub_game, make_march_date(1))
    attempt = load_attempts(context)[0]
    attempt.seconds = None
    attempt.save_to_run(context)
    assert "killed" in GameStatus.from_game(stub_game).failed_step.error

    with context.warehouse.acquire_lock(get_step_lock_name(context, "ingest")):
        status = GameStatus.from_game(stub_game)
    assert status.failed_step is None
    assert [step.name for step in status.running_steps] == ["ingest"]
