"""A run's journal: its metadata in `start.json`, and its step attempts in `steps/<step>.json`.

Later releases read these files, so their keys must not change. Where a field has an alias, the
alias is the stored key.
"""

from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.files import write_atomically
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import GameConfig

METADATA_FILE_NAME = "start.json"
ATTEMPTS_DIRECTORY_NAME = "steps"


class _JournalRecord(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class RunMetadata(_JournalRecord):
    """The inputs of a run and its relation to earlier runs, as determined when it starts."""

    started_at: Annotated[datetime, Field(alias="at")]
    settings_hash: Annotated[str, Field(alias="settings")]
    """A hash of the settings on which the run's results depend."""
    model_settings_hash: Annotated[str, Field(alias="model_settings")]
    """A hash of the settings that a run must share with its parent run."""
    code_version: str
    cache_version: int = 1
    """The `CACHE_VERSION` of its models and intermediate tables. Version 1 did not store it."""
    previous_run: Annotated[tuple[date, str] | None, Field(alias="previous")] = None
    """The `run_date` and `run_id` of the run whose group ids it keeps."""
    days_since_scratch_training: Annotated[int, Field(alias="nights_since_fresh")] = 0
    """0 if the run trains from scratch. Otherwise `previous_run` is also its parent run."""
    retrain: bool = True
    """Whether the run fine-tunes its parent run's models."""
    input_fingerprint: Annotated[str | None, Field(alias="events")] = None
    """The fingerprint of its events and catalog. None until they are ingested."""
    models_erased: Annotated[bool, Field(alias="erased")] = False
    """Whether a player erasure has deleted its models."""

    def save_to_run(self, context: RunContext) -> None:
        """Write the metadata to the run directory of `context`."""
        write_atomically(context.directory / METADATA_FILE_NAME, self.model_dump_json().encode())

    @classmethod
    def load_from_run(cls, context: RunContext) -> RunMetadata:
        """Read the metadata from the run directory of `context`."""
        return cls.model_validate_json((context.directory / METADATA_FILE_NAME).read_bytes())

    def has_same_inputs(self, other: RunMetadata) -> bool:
        """Return whether `other` is equal in every field except `started_at`."""
        return other.model_copy(update={"started_at": self.started_at}) == self

    def create_context(self, game: GameConfig, run_date: date, run_id: str) -> RunContext:
        """Return the context of the run `run_id` of `run_date`, which this metadata describes."""
        previous = RunContext(game, *self.previous_run) if self.previous_run else None
        parent = previous if self.days_since_scratch_training else None
        return RunContext(
            game, run_date, run_id, parent=parent, retrain=self.retrain, previous=previous
        )


class StepAttempt(_JournalRecord):
    """The latest attempt at a step. Without `seconds` or `error`, it is running or was killed."""

    step: str
    started_at: Annotated[datetime, Field(alias="at")]
    """The start time."""
    seconds: float | None = None
    """The duration, if the attempt succeeded."""
    error: str | None = None
    """The error message, if the attempt raised an exception."""

    @property
    def succeeded(self) -> bool:
        """Whether the attempt finished without an error."""
        return self.seconds is not None

    def save_to_run(self, context: RunContext) -> None:
        """Write the attempt to the run directory of `context`, replacing the step's earlier one."""
        path = context.directory / ATTEMPTS_DIRECTORY_NAME / f"{self.step}.json"
        write_atomically(path, self.model_dump_json().encode())


def load_attempts(context: RunContext) -> list[StepAttempt]:
    """Return the latest attempt at each step of the run `context`, ordered by start time."""
    paths = (context.directory / ATTEMPTS_DIRECTORY_NAME).glob("*.json")
    attempts = [StepAttempt.model_validate_json(path.read_bytes()) for path in paths]
    return sorted(attempts, key=lambda attempt: attempt.started_at)


def get_succeeded_steps(context: RunContext) -> set[str]:
    """Return the names of the steps that have succeeded in the run `context`."""
    return {attempt.step for attempt in load_attempts(context) if attempt.succeeded}


def has_started(context: RunContext) -> bool:
    """Return whether the run `context` has started and its directory has not been deleted."""
    return (context.directory / METADATA_FILE_NAME).exists()


def list_started_runs(game: GameConfig) -> list[tuple[RunContext, RunMetadata]]:
    """Return every run of `game` whose directory still exists, ordered by start time."""
    started_runs = []
    for path in Warehouse.from_game(game).runs_directory.glob(f"*/*/{METADATA_FILE_NAME}"):
        try:
            metadata = RunMetadata.model_validate_json(path.read_bytes())
        except FileNotFoundError:  # another process has deleted the run since the listing
            continue
        iso_date, run_id = path.parts[-3:-1]
        context = metadata.create_context(game, date.fromisoformat(iso_date), run_id)
        started_runs.append((context, metadata))
    return sorted(started_runs, key=lambda started_run: started_run[1].started_at)


def get_step_lock_name(context: RunContext, step_name: str) -> str:
    """Return the name of the lock that is held while `step_name` runs in the run `context`."""
    return f"{context.run_id}/{step_name}"


def is_step_running(context: RunContext, step_name: str) -> bool:
    """Return whether a process is running `step_name` in the run `context`."""
    return context.warehouse.is_locked(get_step_lock_name(context, step_name))
