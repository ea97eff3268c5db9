"""The status of a game: its live run, its latest failure and its running steps."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from m3rec_jobs.publishing.runs import RunRecord, load_live_run
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import is_step_running, list_started_runs, load_attempts
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import GameConfig

# The exit codes follow the convention of monitoring plugins.
EXIT_OK = 0
EXIT_WARNING = 1
EXIT_CRITICAL = 2


@dataclass(frozen=True)
class UnfinishedStep:
    """A step of the run `context` that has started and has not succeeded."""

    context: RunContext
    name: str
    error: str | None
    """None while the step is running."""


@dataclass(frozen=True)
class GameStatus:
    """The state that `m3rec status` reports."""

    live_run: RunRecord | None
    """The live run with the latest date."""
    live_run_age: timedelta
    """The time since that run was published, or `timedelta.max` if there is none."""
    is_stale: bool
    """Whether `live_run_age` exceeds `schedule.stale_hours`."""
    failed_step: UnfinishedStep | None
    """The latest failed step of the last active run or of a run dated after the live run."""
    running_steps: list[UnfinishedStep]

    @classmethod
    def from_game(cls, game: GameConfig, now: datetime | None = None) -> GameStatus:
        """Return the status of `game`, with the live run's age measured at the time `now`."""
        live_run = load_live_run(Warehouse.from_game(game))
        age = (now or datetime.now(UTC)) - live_run.published_at if live_run else timedelta.max
        contexts = [context for context, _ in list_started_runs(game)]
        contexts.sort(key=_get_last_attempt_timestamp)

        failed_step = None
        running_steps = []
        for context in contexts:
            # A backfill's successes must not mask the failure of a run with a later date.
            is_failure_reported = (
                context is contexts[-1] or not live_run or context.run_date > live_run.run_date
            )
            for step in _list_unfinished_steps(context):
                if step.error is None:
                    running_steps.append(step)
                elif is_failure_reported:
                    failed_step = step

        return cls(
            live_run=live_run,
            live_run_age=age,
            is_stale=age > timedelta(hours=game.schedule.stale_hours),
            failed_step=failed_step,
            running_steps=running_steps,
        )

    @property
    def exit_code(self) -> int:
        """The exit code of `m3rec status`."""
        if self.is_stale:
            return EXIT_CRITICAL
        if self.failed_step:
            return EXIT_WARNING
        return EXIT_OK


def _get_last_attempt_timestamp(context: RunContext) -> float:
    return max((attempt.started_at.timestamp() for attempt in load_attempts(context)), default=0)


def _list_unfinished_steps(context: RunContext) -> list[UnfinishedStep]:
    unfinished_names = [attempt.step for attempt in load_attempts(context) if not attempt.succeeded]
    running_names = {name for name in unfinished_names if is_step_running(context, name)}
    steps = []
    # The journal is read again, because a step that has just released its lock may have succeeded.
    for attempt in load_attempts(context):
        if attempt.succeeded or attempt.step not in unfinished_names:
            continue
        if attempt.step in running_names:
            error = None
        else:
            error = attempt.error or "the process was interrupted or killed"
        steps.append(UnfinishedStep(context, attempt.step, error))
    return steps
