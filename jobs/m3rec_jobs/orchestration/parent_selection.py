"""Create a new run's metadata: hash its settings and select its parent run."""

import hashlib
import json
import logging
from datetime import UTC, date, datetime

from m3rec_jobs.publishing.runs import RunRecord, filter_live_runs, load_runs
from m3rec_jobs.runs.journal import RunMetadata, has_started
from m3rec_jobs.storage.code_version import CACHE_VERSION, compute_code_version
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.config.operations import OperationConfig
from m3rec_schemas.game import GameConfig

MODEL_SETTINGS = {"tasks", "m3rec", "groups", "purchases", "series", "columns", "timezone", "seed"}
"""The game file's keys that a run must share with its parent run."""
UNHASHED_SETTINGS = {*OperationConfig.model_fields, "logs", "catalog", "checks"}
"""The game file's keys that do not affect a run's results."""

log = logging.getLogger(__name__)


def create_run_metadata(
    game: GameConfig, run_date: date, *, fresh: bool, retrain: bool
) -> RunMetadata:
    """Return the metadata of a new run of `game` for `run_date`.

    The run keeps the group ids of the latest compatible earlier run. That run is also its parent,
    unless its models have another cache version, were erased, or were last trained from scratch
    at least `schedule.fresh_every` days before `run_date`.

    Args:
        fresh: Ignore all earlier runs: train from scratch and assign new group ids.
        retrain: Fine-tune the parent run's models. A run without a parent always trains.
    """
    metadata = RunMetadata(
        started_at=datetime.now(UTC),
        settings_hash=compute_settings_hash(game),
        model_settings_hash=_hash_settings(game, MODEL_SETTINGS),
        code_version=compute_code_version(),
        cache_version=CACHE_VERSION,
    )
    if fresh:
        return metadata
    previous = _find_previous_run(game, run_date, metadata.model_settings_hash)
    if previous is None:
        return metadata

    previous_run, previous_metadata = previous
    metadata.previous_run = (previous_run.run_date, previous_run.run_id)
    elapsed_days = (run_date - previous_run.run_date).days
    days_since_scratch = previous_metadata.days_since_scratch_training + elapsed_days
    if previous_metadata.cache_version != CACHE_VERSION:
        log.info(
            "The models of %s have cache version %d, not %d: training from scratch",
            previous_run.run_date,
            previous_metadata.cache_version,
            CACHE_VERSION,
        )
    elif days_since_scratch < game.schedule.fresh_every and not previous_metadata.models_erased:
        metadata.days_since_scratch_training = days_since_scratch
        metadata.retrain = retrain
    return metadata


def compute_settings_hash(game: GameConfig) -> str:
    """Return a hash of the settings of `game` that affect a run's results."""
    return _hash_settings(game, {*GameConfig.model_fields} - UNHASHED_SETTINGS)


def _find_previous_run(
    game: GameConfig, run_date: date, model_settings_hash: str
) -> tuple[RunRecord, RunMetadata] | None:
    """Return the latest live run before `run_date` with a directory and `model_settings_hash`."""
    for run in reversed(filter_live_runs(load_runs(Warehouse.from_game(game)))):
        context = run.create_context(game)
        if run.run_date < run_date and has_started(context):
            metadata = RunMetadata.load_from_run(context)
            if metadata.model_settings_hash == model_settings_hash:
                return run, metadata
    return None


def _hash_settings(game: GameConfig, keys: set[str]) -> str:
    # The JSON keys are not sorted, because the order of tasks affects the results.
    settings_json = json.dumps(game.model_dump(mode="json", include=keys))
    return hashlib.sha256(settings_json.encode()).hexdigest()[:16]
