"""The report's Time section: the durations of the run's steps and of recent runs."""

from m3rec_jobs.report.charts import Bar, Bars, Lines, Point
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_jobs.runs.journal import load_attempts

MAX_PLOTTED_RUN_COUNT = 90


def build_timing_section(sources: Sources) -> Section:
    """Return the duration in seconds of each finished step in `sources`, and of recent runs."""
    step_bars = [
        Bar(attempt.step, attempt.seconds)
        for attempt in load_attempts(sources.context)
        if attempt.seconds is not None
    ]
    run_points = [
        Point("all steps before publishing", run.run_date, sum(step.seconds for step in run.steps))
        for run in sources.live_runs[-MAX_PLOTTED_RUN_COUNT:]
    ]
    panels = [Panel("Seconds per step", Bars(step_bars, number_format=",.1f"))]
    if len(run_points) > 1:
        panels.append(Panel("Seconds per run", Lines(run_points)))
    total_seconds = sum(bar.value for bar in step_bars)
    return Section("Time", f"The finished steps took {total_seconds:,.0f} seconds.", panels)
