"""Execute a run. The command line and Airflow both call `start_run`, then `run_step` per step."""

import gc
import logging
import time
import uuid
from collections.abc import Collection
from datetime import UTC, date, datetime

from m3rec_jobs.orchestration.parent_selection import compute_settings_hash, create_run_metadata
from m3rec_jobs.publishing.runs import load_runs
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.dates import resolve_run_date
from m3rec_jobs.runs.journal import (
    RunMetadata,
    StepAttempt,
    get_step_lock_name,
    get_succeeded_steps,
    has_started,
    list_started_runs,
)
from m3rec_jobs.steps import STEP_NAMES, STEPS, Step
from m3rec_jobs.storage.code_version import CACHE_VERSION
from m3rec_jobs.storage.warehouse import PUBLISH_LOCK, STEPS_LOCK, Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig

INGEST_STEP, *STEPS_AFTER_INGEST = STEPS
MAX_ERROR_CHARACTERS = 4000
GC_THRESHOLD_OBJECTS = 20_000
"""With Python's default threshold, garbage collection takes a fifth of a step's import time."""

log = logging.getLogger(__name__)


def run_pipeline(
    game: GameConfig,
    requested_date: date | str | None = None,
    *,
    fresh: bool = False,
    retrain: bool = True,
) -> RunContext:
    """Run every step for `game`, and return the run's context. The parameters are `start_run`'s."""
    context = start_run(game, requested_date, fresh=fresh, retrain=retrain)
    for step in STEPS_AFTER_INGEST:
        run_step(context, step)
    return context


def run_steps(
    game: GameConfig,
    requested_date: date | str | None,
    step_names: Collection[str],
    *,
    fresh: bool = False,
) -> RunContext:
    """Run the steps `step_names` for `game` in pipeline order, and return the run's context.

    If they include `ingest`, a run is started with `fresh`. Otherwise the latest started run of
    `requested_date` is resumed.
    """
    if unknown_names := sorted(set(step_names) - set(STEP_NAMES)):
        raise InputError(
            f"there is no step '{unknown_names[0]}'; the steps are {', '.join(STEP_NAMES)}"
        )
    run_date = resolve_run_date(game, requested_date)
    if INGEST_STEP.name in step_names:
        context = start_run(game, run_date, fresh=fresh)
    elif fresh:
        raise InputError(
            f"--fresh applies only when a run starts: use it with --step {INGEST_STEP.name}"
        )
    else:
        context = _resume_latest_run(game, run_date)
    for step in STEPS_AFTER_INGEST:
        if step.name in step_names:
            run_step(context, step)
    return context


def start_run(
    game: GameConfig,
    requested_date: date | str | None = None,
    *,
    fresh: bool = False,
    retrain: bool = True,
) -> RunContext:
    """Start a run of `game`: select its parent run, ingest the logs, and return its context.

    If an unfinished run has identical inputs, its context is returned instead. A retry therefore
    resumes after the last succeeded step, and two concurrent processes share one run.

    Args:
        requested_date: The game day to process. The default is the last complete day.
        fresh: Ignore all earlier runs: train from scratch and assign new group ids.
        retrain: Fine-tune the parent run's models. If false, they are reused unchanged.
    """
    from m3rec_jobs.event_store.views import compute_input_fingerprint

    run_date = resolve_run_date(game, requested_date)
    warehouse = Warehouse.get_or_create(game)
    # The lock stops retention from deleting the parent run before the metadata refers to it.
    with warehouse.acquire_lock(PUBLISH_LOCK):
        metadata = create_run_metadata(game, run_date, fresh=fresh, retrain=retrain)
        run_id = f"{metadata.started_at:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"
        context = metadata.create_context(game, run_date, run_id)
        metadata.save_to_run(context)
    _log_run_start(context)

    run_step(context, INGEST_STEP)
    metadata.input_fingerprint = compute_input_fingerprint(context)
    with warehouse.acquire_lock(PUBLISH_LOCK):
        _require_run_directory(context)
        if resumable_context := _find_resumable_run(context, metadata):
            warehouse.remove_run(context.run_date, context.run_id)
            context = resumable_context
            log.info("Resuming run %s, whose inputs are unchanged", context.run_id)
        metadata.save_to_run(context)
    return context


def resume_run(game: GameConfig, run_date: date, run_id: str) -> RunContext:
    """Return the context of the run `run_id` of `run_date`, which another process started.

    Raise `InputError` if the run was deleted, or started with another cache version or with other
    settings than those of `game`.
    """
    context = RunContext(game, run_date, run_id)
    _require_run_directory(context)
    metadata = RunMetadata.load_from_run(context)
    if metadata.cache_version != CACHE_VERSION:
        raise _create_restart_error(
            f"run {run_id} was started by another m3rec release "
            f"(cache version {metadata.cache_version}, not {CACHE_VERSION})"
        )
    if metadata.settings_hash != compute_settings_hash(game):
        raise _create_restart_error(f"the game file has changed since run {run_id} started")
    return metadata.create_context(game, run_date, run_id)


def run_step(context: RunContext, step: Step) -> None:
    """Run `step` in the run `context`, unless it has already succeeded there."""
    gc.set_threshold(GC_THRESHOLD_OBJECTS)
    warehouse = Warehouse.from_game(context.game)
    with (
        warehouse.acquire_lock(STEPS_LOCK, shared=True),
        warehouse.acquire_lock(get_step_lock_name(context, step.name)),
    ):
        _require_run_directory(context)
        succeeded_steps = get_succeeded_steps(context)
        if step.name in succeeded_steps:
            log.info("%s: skipped, already succeeded", step.description)
            return
        for dependency in step.dependencies:
            if dependency not in succeeded_steps:
                raise InputError(
                    f"the step {step.name} depends on {dependency}, which has not succeeded: "
                    f"run {dependency} first"
                )
        _attempt_step(context, step)


def _attempt_step(context: RunContext, step: Step) -> None:
    """Run `step`, and record its start and its duration or error in the journal."""
    attempt = StepAttempt(step=step.name, started_at=datetime.now(UTC))
    start_seconds = time.monotonic()
    attempt.save_to_run(context)
    log.debug("%s", step.description)
    try:
        step.run(context)
    except Exception as error:
        _record_failure(context, attempt, error)
        raise
    attempt.seconds = time.monotonic() - start_seconds
    attempt.save_to_run(context)
    log.info("%s: %.1f s", step.description, attempt.seconds)


def _record_failure(context: RunContext, attempt: StepAttempt, error: Exception) -> None:
    """Save `error` in `attempt`, and write the failed run's report."""
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    attempt.error = message[:MAX_ERROR_CHARACTERS]
    try:
        from m3rec_jobs.report import write_report

        attempt.save_to_run(context)
        log.info("Report of the failed run: %s", write_report(context, attempt.error))
    except Exception as secondary_error:  # such as a full disk, which must not mask `error`
        log.warning("Cannot write the failed run's journal or report: %s", secondary_error)


def _log_run_start(context: RunContext) -> None:
    if context.parent:
        origin = f"with a warm start from {context.parent.run_date}"
    else:
        origin = "without a parent run"
    log.info("Starting the run of %s for %s, %s", context.run_date, context.game.game, origin)


def _resume_latest_run(game: GameConfig, run_date: date) -> RunContext:
    for context, _ in reversed(list_started_runs(game)):
        if context.run_date == run_date:
            return resume_run(game, run_date, context.run_id)
    raise InputError(f"no run of {run_date} has started: run the step {INGEST_STEP.name} first")


def _find_resumable_run(context: RunContext, metadata: RunMetadata) -> RunContext | None:
    """Return the latest unfinished run of `context.run_date` with the inputs of `metadata`.

    The run `context` itself never matches, because its fingerprint is not saved yet.
    """
    retired_run_ids = {run.run_id for run in load_runs(context.warehouse) if not run.is_live}
    for candidate, candidate_metadata in reversed(list_started_runs(context.game)):
        if (
            candidate.run_date == context.run_date
            and metadata.has_same_inputs(candidate_metadata)
            and candidate.run_id not in retired_run_ids
            and len(get_succeeded_steps(candidate)) < len(STEPS)
        ):
            return candidate
    return None


def _require_run_directory(context: RunContext) -> None:
    if not has_started(context):
        raise _create_restart_error(f"the directory of run {context.run_id} was deleted")


def _create_restart_error(cause: str) -> InputError:
    return InputError(f"{cause}: start again from the step {INGEST_STEP.name}")
