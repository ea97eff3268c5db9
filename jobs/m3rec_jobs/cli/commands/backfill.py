"""`m3rec backfill`: run the pipeline for a range of dates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from m3rec_jobs.orchestration.backfill import BackfillEntry


def run_command(
    game: Annotated[Path, typer.Argument(help="The game file.")],
    first: Annotated[str, typer.Option("--from", help="The first game day, as YYYY-MM-DD.")],
    last: Annotated[str, typer.Option("--to", help="The last game day, inclusive.")],
    redo: Annotated[
        bool, typer.Option("--redo", help="Also rerun the dates that are already published.")
    ] = False,
    retrain_every: Annotated[
        int, typer.Option(min=1, help="Train on every Nth date, and only score the other dates.")
    ] = 1,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan without running it.")
    ] = False,
) -> None:
    """Run the pipeline for a range of dates. After an interruption, the same command resumes."""
    from m3rec_jobs.cli.progress import show_progress
    from m3rec_jobs.orchestration.backfill import Backfill
    from m3rec_jobs.runs.dates import resolve_run_date
    from m3rec_schemas.game import load_game

    config = load_game(game)
    backfill = Backfill(
        config,
        first_date=resolve_run_date(config, first),
        last_date=resolve_run_date(config, last),
        redo=redo,
        retrain_every_days=retrain_every,
    )
    if dry_run:
        for entry in backfill.build_plan():
            print(entry.run_date, _describe_action(entry))
        return
    with show_progress():
        published_dates = backfill.run()
    date_count = len(backfill.build_plan())
    print(
        f"Published {len(published_dates)} of the {date_count} dates; "
        f"{date_count - len(published_dates)} were already published"
    )


def _describe_action(entry: BackfillEntry) -> str:
    if entry.is_published:
        return "skip: already published"
    return "train and score" if entry.retrain else "score"
