import json
from datetime import UTC, datetime

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import RunMetadata, StepAttempt, load_attempts
from tests.support.stub_pipeline import make_march_date

START_TIME = datetime(2024, 3, 3, 4, tzinfo=UTC)


def test_run_metadata_round_trips_through_stored_keys(stub_game):
    context = RunContext(stub_game, make_march_date(2), "run")
    metadata = RunMetadata(
        started_at=START_TIME,
        settings_hash="a1",
        model_settings_hash="b2",
        code_version="0.1.0+c3",
        cache_version=2,
        previous_run=(make_march_date(1), "parent"),
        days_since_scratch_training=5,
        retrain=False,
        input_fingerprint="d4",
        models_erased=True,
    )
    metadata.save_to_run(context)
    assert json.loads((context.directory / "start.json").read_text()) == {
        "at": "2024-03-03T04:00:00Z",
        "settings": "a1",
        "model_settings": "b2",
        "code_version": "0.1.0+c3",
        "cache_version": 2,
        "previous": ["2024-03-01", "parent"],
        "nights_since_fresh": 5,
        "retrain": False,
        "events": "d4",
        "erased": True,
    }
    assert RunMetadata.load_from_run(context) == metadata


def test_step_attempt_round_trips_through_stored_keys(stub_game):
    context = RunContext(stub_game, make_march_date(2), "run")
    attempt = StepAttempt(step="rank", started_at=START_TIME, seconds=1.5)
    attempt.save_to_run(context)
    assert json.loads((context.directory / "steps" / "rank.json").read_text()) == {
        "step": "rank",
        "at": "2024-03-03T04:00:00Z",
        "seconds": 1.5,
        "error": None,
    }
    assert load_attempts(context) == [attempt]
