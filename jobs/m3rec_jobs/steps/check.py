"""Validate the tables to be published against their contracts."""

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.results import record_check_results
from m3rec_jobs.validation.tables import validate_run_table
from m3rec_schemas.tables.published import PUBLISHED


def run(context: RunContext) -> None:
    """Write CHECKS for the run of `context`, and raise `InputError` if a check fails."""
    results = {contract.name: validate_run_table(context, contract) for contract in PUBLISHED}
    record_check_results(
        context,
        step="check",
        results_by_subject=results,
        remedy=f"The checked tables are in {context.directory / 'tables'}.",
    )
