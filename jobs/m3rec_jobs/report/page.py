"""Build the report's sections and render them as HTML."""

from collections.abc import Callable
from datetime import timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from m3rec_jobs.query.database import Database
from m3rec_jobs.report.accuracy import build_accuracy_section
from m3rec_jobs.report.coverage import build_coverage_section
from m3rec_jobs.report.data_quality import build_data_section
from m3rec_jobs.report.experiments import build_experiments_section
from m3rec_jobs.report.filters import TEMPLATE_FILTERS
from m3rec_jobs.report.groups import build_groups_section
from m3rec_jobs.report.layout import Section
from m3rec_jobs.report.online_metrics import build_online_accuracy_section
from m3rec_jobs.report.publication import build_published_section
from m3rec_jobs.report.purchases import build_purchases_section
from m3rec_jobs.report.sources import Sources
from m3rec_jobs.report.timing import build_timing_section
from m3rec_jobs.report.trend import build_trend_section
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import load_attempts

SectionBuilder = Callable[[Sources], Section | None]

SECTIONS: tuple[SectionBuilder, ...] = (
    build_published_section,
    build_accuracy_section,
    build_trend_section,
    build_online_accuracy_section,
    build_coverage_section,
    build_experiments_section,
    build_data_section,
    build_groups_section,
    build_purchases_section,
    build_timing_section,
)
"""The section builders, in page order."""
DIAGNOSTIC_SECTIONS: tuple[SectionBuilder, ...] = (build_data_section, build_timing_section)
"""The sections that come first in the report of a failed run."""


def render_page(context: RunContext, failure: str | None) -> str:
    """Return the HTML report of the run in `context`.

    `failure` is the message of the error that stopped the run, or None if it succeeded.
    """
    with Database(context.game) as database:
        sources = Sources(context, database)
        sections, alerts = _build_sections(sources, failure)
        headline = _format_headline(sources, failure)
    return _load_page_template().render(
        game_name=context.game.game,
        run_date=context.run_date,
        run_id=context.run_id,
        is_published=sources.published_run is not None,
        headline=headline,
        alerts=alerts,
        sections=sections,
    )


def _build_sections(sources: Sources, failure: str | None) -> tuple[list[Section], list[str]]:
    """Return the sections that have content, and all alerts, starting with `failure`."""
    builders = SECTIONS
    sections = []
    alerts = []
    if failure:
        builders = tuple(dict.fromkeys((*DIAGNOSTIC_SECTIONS, *SECTIONS)))
        alerts.append(failure)
    for build_section in builders:
        try:
            section = build_section(sources)
        except Exception as error:
            if failure is None:
                raise
            # A failed run may have left a partially written table.
            alerts.append(f"A section is omitted because {build_section.__name__} failed: {error}")
            continue
        if section is not None and section.has_content:
            sections.append(section)
            alerts += section.alerts
    return sections, alerts


def _format_headline(sources: Sources, failure: str | None) -> str:
    context = sources.context
    if sources.published_run is None:
        return "This run is not live." if failure is None else _format_failure_headline(sources)
    latest_run = sources.database.snapshot.latest_run
    if latest_run is not None and latest_run.run_id != context.run_id:
        return (
            f"Published for {context.run_date}. The later run of {latest_run.run_date} stays live."
        )
    return f"Published: the lists for {context.run_date + timedelta(days=1)} are live."


def _format_failure_headline(sources: Sources) -> str:
    failed_steps = [attempt.step for attempt in load_attempts(sources.context) if attempt.error]
    location = f" in {failed_steps[0]}" if failed_steps else ""
    latest_run = sources.database.snapshot.latest_run
    if latest_run is None:
        live_status = "No lists are live."
    else:
        live_status = f"The run of {latest_run.run_date} is still live."
    return f"The run failed{location}, and nothing was published. {live_status}"


def _load_page_template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(TEMPLATE_FILTERS)
    return environment.get_template("report.html")
