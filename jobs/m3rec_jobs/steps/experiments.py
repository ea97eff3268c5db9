"""Compute the results of each experiment that is running or has recently ended."""

from datetime import date, timedelta

from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.config.experiments import ExperimentConfig
from m3rec_schemas.tables.experiments import EXPERIMENT_RESULTS

LATE_EVENT_GRACE_PERIOD = timedelta(days=14)
"""How long an experiment's results are recomputed after its last attribution window closes."""


def run(context: RunContext) -> None:
    """Write one part of EXPERIMENT_RESULTS for each experiment measured on `context.run_date`."""
    for experiment_index, (name, experiment) in enumerate(context.game.experiments.items()):
        if _is_measured_on(experiment, context.run_date):
            # A run without an experiment to measure does not import SciPy and DuckDB here.
            from m3rec_jobs.experiments.results import compute_results

            results = compute_results(context, name)
            context.write_table(EXPERIMENT_RESULTS, results, str(experiment_index))


def _is_measured_on(experiment: ExperimentConfig, run_date: date) -> bool:
    attribution_window = timedelta(hours=experiment.window_hours)
    time_since_last_window = run_date - experiment.until - attribution_window
    return experiment.start <= run_date and time_since_last_window <= LATE_EVENT_GRACE_PERIOD
