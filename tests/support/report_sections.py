"""Build single sections of the report."""

from m3rec_jobs.query.database import Database
from m3rec_jobs.report.sources import Sources


def build_section_charts(build_section, context):
    """Call `build_section` for the run in `context`, and return its charts by panel title."""
    with Database(context.game) as database:
        section = build_section(Sources(context, database))
    return {panel.title: panel.chart for panel in section.panels}
