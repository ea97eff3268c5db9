"""Write the run's HTML report."""

from m3rec_jobs.report import write_report
from m3rec_jobs.runs.context import RunContext


def run(context: RunContext) -> None:
    """Write the report of the run in `context` to the warehouse's `reports` directory."""
    write_report(context)
