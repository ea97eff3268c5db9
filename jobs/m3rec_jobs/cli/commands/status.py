"""`m3rec status`: print a game's live run, latest failure and running steps."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from m3rec_jobs.orchestration.status import GameStatus, UnfinishedStep
    from m3rec_jobs.runs.context import RunContext
    from m3rec_schemas.game import GameConfig

SECONDS_PER_HOUR = 3600


def run_command(game: Annotated[Path, typer.Argument(help="The game file.")]) -> None:
    """Show the live run. Exit with 1 if the last run failed, or 2 if no recent run is live."""
    from m3rec_jobs.orchestration.status import GameStatus
    from m3rec_schemas.game import load_game

    config = load_game(game)
    status = GameStatus.from_game(config)
    _print_live_run(config, status)
    if failed_step := status.failed_step:
        print(f"FAILED: {_format_step(failed_step)}: {failed_step.error}")
        _print_report_path(failed_step.context)
    for running_step in status.running_steps:
        print(f"Running: {_format_step(running_step)}")
    raise typer.Exit(status.exit_code)


def _print_live_run(config: GameConfig, status: GameStatus) -> None:
    run = status.live_run
    if run is None:
        print("Nothing is published yet")
        return
    state = "STALE" if status.is_stale else "Live"
    age_hours = status.live_run_age.total_seconds() / SECONDS_PER_HOUR
    print(f"{state}: {run.run_date}, run {run.run_id}, published {age_hours:.1f} hours ago")
    row_counts = ", ".join(f"{table.name} {table.rows:,}" for table in run.tables)
    print(f"  Rows: {row_counts}")
    for choice in run.choices:
        print(f"  {choice.task}, {choice.level} lists: {choice.model}. {choice.why}")
    _print_report_path(run.create_context(config))


def _print_report_path(context: RunContext) -> None:
    from m3rec_jobs.report import get_report_path

    report_path = get_report_path(context)
    if report_path.exists():
        print(f"  Report: {report_path}")


def _format_step(step: UnfinishedStep) -> str:
    return f"{step.context.run_date}, run {step.context.run_id}, in {step.name}"
