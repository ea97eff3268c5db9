"""The files that the `rank` step writes under a run's `models` directory.

Each function takes the run's `context`, and identifies a file by `task` and `cutoff_day`.
"""

from upath import UPath

from m3rec_core.ranking.backtest import TaskSelections
from m3rec_core.ranking.ranker import Ranker
from m3rec_core.ranking.training_data import LabeledCandidates
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.files import remove_directory
from m3rec_jobs.storage.serialization import load_record, save_record

EXAMPLES_DIRECTORY = "ranker_examples"
RANKERS_DIRECTORY = "rankers"
SELECTIONS_DIRECTORY = "model_selections"


def save_ranker_examples(
    context: RunContext, task: str, cutoff_day: int, batches: tuple[LabeledCandidates, ...]
) -> None:
    """Save `batches`, the labeled candidates of `task` at `cutoff_day`."""
    save_record(_get_path(context, EXAMPLES_DIRECTORY, task, cutoff_day), batches)


def load_ranker_examples(
    context: RunContext, task: str, cutoff_day: int
) -> tuple[LabeledCandidates, ...]:
    """Load the labeled candidates of `task` at `cutoff_day`."""
    path = _get_path(context, EXAMPLES_DIRECTORY, task, cutoff_day)
    return load_record(path, tuple[LabeledCandidates, ...])


def delete_ranker_examples(context: RunContext) -> None:
    """Delete the labeled candidates of all tasks and cutoff days."""
    remove_directory(context.create_model_directory(EXAMPLES_DIRECTORY))


def save_ranker(context: RunContext, task: str, cutoff_day: int, ranker: Ranker) -> None:
    """Save `ranker`, which is trained on the labels of `task` up to `cutoff_day`."""
    save_record(_get_path(context, RANKERS_DIRECTORY, task, cutoff_day), ranker)


def load_ranker(context: RunContext, task: str, cutoff_day: int) -> Ranker | None:
    """Load the ranker of `task` at `cutoff_day`, or None if it had too few training lists."""
    path = _get_path(context, RANKERS_DIRECTORY, task, cutoff_day)
    return load_record(path, Ranker) if path.exists() else None


def save_selections(context: RunContext, task: str, selections: TaskSelections) -> None:
    """Save the backtest's `selections` for `task`."""
    save_record(_get_path(context, SELECTIONS_DIRECTORY, task, context.run_day), selections)


def load_selections(context: RunContext, task: str) -> TaskSelections:
    """Load the backtest's selections for `task`."""
    path = _get_path(context, SELECTIONS_DIRECTORY, task, context.run_day)
    return load_record(path, TaskSelections)


def _get_path(context: RunContext, directory_name: str, task: str, cutoff_day: int) -> UPath:
    task_index = list(context.game.tasks).index(task)
    return context.create_model_directory(directory_name) / f"{task_index}-{cutoff_day}.safetensors"
