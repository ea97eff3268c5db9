"""Compute an experiment's results on demand, outside a pipeline run."""

import uuid

import pyarrow as pa

from m3rec_jobs.experiments.results import compute_results
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.dates import resolve_run_date
from m3rec_jobs.steps.ingest import ingest_logs
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig


def compute_current_results(
    game: GameConfig, experiment_name: str, requested_date: str | None = None
) -> pa.Table:
    """Ingest the new logs of `game`, and return the results of the experiment `experiment_name`.

    The results cover the days up to `requested_date`, by default the last complete day. The work
    uses a temporary run directory and publishes nothing.
    """
    if experiment_name not in game.experiments:
        known_names = ", ".join(game.experiments) or "none"
        raise InputError(
            f"'{experiment_name}' is not one of the game file's experiments: {known_names}"
        )
    run_date = resolve_run_date(game, requested_date)
    start_date = game.experiments[experiment_name].start
    if run_date < start_date:
        raise InputError(
            f"the experiment {experiment_name} has no complete day up to {run_date}: "
            f"it starts on {start_date}"
        )
    warehouse = Warehouse.get_or_create(game)
    context = RunContext(game, run_date, f"experiment-{uuid.uuid4().hex}")
    context.directory.mkdir(parents=True)
    try:
        ingest_logs(context)
        return compute_results(context, experiment_name)
    finally:
        warehouse.remove_run(context.run_date, context.run_id)
