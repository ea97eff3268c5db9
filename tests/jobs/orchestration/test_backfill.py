from datetime import date

import pytest

from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.publishing.runs import load_runs
from m3rec_jobs.runs.journal import RunMetadata
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from tests.support import stub_pipeline
from tests.support.stub_pipeline import make_march_date, write_score_outputs


def test_backfill_skips_published_dates_and_retrains_at_interval(stub_game, invoke_cli):
    warehouse = Warehouse.from_game(stub_game)
    run_pipeline(stub_game, make_march_date(2))
    options = ("--from", "2024-03-01", "--to", "2024-03-04", "--retrain-every", "3")
    assert invoke_cli("backfill", *options, "--dry-run").stdout.splitlines() == [
        "2024-03-01 train and score",
        "2024-03-02 skip: already published",
        "2024-03-03 score",
        "2024-03-04 train and score",
    ]
    assert len(load_runs(warehouse)) == 1

    assert "Published 3 of the 4" in invoke_cli("backfill", *options).stdout
    runs = load_runs(warehouse)
    assert [run.status for run in runs] == ["live"] * 4
    retrain_flags = [
        RunMetadata.load_from_run(run.create_context(stub_game)).retrain for run in runs[2:]
    ]
    assert retrain_flags == [False, True]


def test_backfill_redo_resumes_after_interruption(stub_game, invoke_cli, monkeypatch):
    options = ("--from", "2024-03-01", "--to", "2024-03-02")
    invoke_cli("backfill", *options)

    def interrupt_second_date(context):
        if context.run_date == make_march_date(2):
            raise KeyboardInterrupt
        write_score_outputs(context)

    with monkeypatch.context() as patch:
        patch.setattr(stub_pipeline, "write_score_outputs", interrupt_second_date)
        assert invoke_cli("backfill", *options, "--redo").exit_code != 0
    assert "Published 1 of the 2" in invoke_cli("backfill", *options, "--redo").stdout
    assert "skip" not in invoke_cli("backfill", *options, "--redo", "--dry-run").stdout


@pytest.mark.parametrize(
    ("last_date", "message"), [("2024-02-01", "is after --to"), (str(date.max), "has not ended")]
)
def test_backfill_rejects_invalid_range(stub_game, invoke_cli, last_date, message):
    with pytest.raises(InputError, match=message):
        invoke_cli("backfill", "--from", "2024-03-01", "--to", last_date)
