"""Run Python functions of a run as Spark tasks."""

import gc
from collections.abc import Callable
from functools import partial

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.spark.memory import release_memory


def map_shards[T](context: RunContext, function: Callable[[RunContext, int], T]) -> list[T]:
    """Return `function(context, shard)` for each shard of the run, computed on the executors."""
    return map_tasks(context, function, RunPlan.load_from_run(context).shard_count)


def map_tasks[T](
    context: RunContext, function: Callable[[RunContext, int], T], task_count: int
) -> list[T]:
    """Return `function(context, index)` for each index below `task_count`, one Spark task each."""
    release_memory()
    indices = context.spark.sparkContext.parallelize(range(task_count), task_count)
    return indices.map(partial(_run_task, function, context)).collect()


def _run_task[T](function: Callable[[RunContext, int], T], context: RunContext, index: int) -> T:
    gc.freeze()  # Spark's garbage collection after each task would otherwise traverse all of torch
    result = function(context, index)
    release_memory()
    return result
