"""`m3rec run`: run the pipeline, or some of its steps, for one date."""

from pathlib import Path
from typing import Annotated

import typer


def run_command(
    game: Annotated[Path, typer.Argument(help="The game file.")],
    date: Annotated[
        str | None,
        typer.Option(help="The game day, as YYYY-MM-DD. The default is the last complete day."),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Train from scratch, and assign new group ids.")
    ] = False,
    steps: Annotated[
        list[str] | None,
        typer.Option("--step", help="Run only this step; `ingest` starts a run. May be repeated."),
    ] = None,
) -> None:
    """Run the pipeline for one date, from raw logs to published tables."""
    from m3rec_jobs.cli.progress import show_progress
    from m3rec_jobs.orchestration.runner import run_pipeline, run_steps
    from m3rec_jobs.report import get_report_path
    from m3rec_schemas.game import load_game

    if steps:
        with show_progress():
            context = run_steps(load_game(game), date, steps, fresh=fresh)
        print(f"Done for {context.run_date}, run {context.run_id}: {', '.join(steps)}")
        return
    with show_progress():
        context = run_pipeline(load_game(game), date, fresh=fresh)
    published_directory = context.warehouse.published_directory
    print(f"Published {context.run_date} as run {context.run_id} in {published_directory}")
    print(f"Report: {get_report_path(context)}")
