"""Write the rankers' training examples, and train the rankers on the executors."""

from collections.abc import Mapping, Sequence
from functools import partial

from m3rec_core.ranking.ranker import Ranker
from m3rec_core.ranking.training_data import iter_labeled_candidates, merge_examples
from m3rec_jobs.ranking.cutoff_state import CutoffState, build_cutoff_states
from m3rec_jobs.ranking.storage import load_ranker_examples, save_ranker, save_ranker_examples
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_tasks
from m3rec_jobs.runs.plan import RunPlan


def write_ranker_examples(
    context: RunContext, cutoff_day: int, states: Mapping[str, CutoffState]
) -> None:
    """Write the labeled candidates of each task in `states`, which are those of `cutoff_day`."""
    for task, state in states.items():
        batches = iter_labeled_candidates(state.recommender, state.holdout, context.game.seed)
        save_ranker_examples(context, task, cutoff_day, tuple(batches))


def write_ranker_examples_in_parallel(context: RunContext, cutoff_days: Sequence[int]) -> None:
    """Write every task's labeled candidates at each of `cutoff_days`, one Spark task per day."""
    map_tasks(context, partial(_write_cutoff_examples, cutoff_days), len(cutoff_days))


def train_rankers(context: RunContext, cutoff_day: int) -> None:
    """Train and save each task's ranker on the labels that are known on `cutoff_day`.

    The examples of all earlier cutoff days must be written. A task with too few gets no ranker.
    """
    map_tasks(context, partial(_train_ranker, cutoff_day), len(context.game.tasks))


def _write_cutoff_examples(cutoff_days: Sequence[int], context: RunContext, index: int) -> None:
    cutoff_day = cutoff_days[index]
    write_ranker_examples(context, cutoff_day, build_cutoff_states(context, cutoff_day))


def _train_ranker(cutoff_day: int, context: RunContext, task_index: int) -> None:
    task = list(context.game.tasks)[task_index]
    earlier_days = [day for day in RunPlan.load_from_run(context).cutoff_days if day < cutoff_day]
    # The batches have no variable, so that they are freed before training starts.
    examples = merge_examples(
        [batch for day in earlier_days for batch in load_ranker_examples(context, task, day)],
        cutoff_day,
    )
    if examples is not None:
        save_ranker(context, task, cutoff_day, Ranker.fit(examples, context.game.seed))
