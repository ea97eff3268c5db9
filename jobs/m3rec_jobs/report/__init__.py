"""A run's report: one self-contained HTML file, without scripts or external resources."""

from upath import UPath

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.files import write_atomically


def get_report_path(context: RunContext) -> UPath:
    """Return the path of the report of the run in `context`."""
    return context.warehouse.reports_directory / f"{context.run_date}-{context.run_id}.html"


def write_report(context: RunContext, failure: str | None = None) -> UPath:
    """Write a report on the tables that the run in `context` has produced, and return its path.

    `failure` is the message of the error that stopped the run, if it failed.
    """
    # Imported here so that callers of `get_report_path` do not load Jinja, DuckDB and Numba.
    from m3rec_jobs.report.page import render_page

    path = get_report_path(context)
    write_atomically(path, render_page(context, failure).encode())
    return path
