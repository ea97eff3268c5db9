"""The `m3rec experiment` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from m3rec_jobs.cli.commands.query import OutputFormat


def run_command(
    game: Annotated[Path, Argument(help="The game file.")],
    name: Annotated[str, Argument(help="The experiment's name in the game file.")],
    date: Annotated[
        str | None, Option(help="The last game day to include; by default the last complete day.")
    ] = None,
    format: Annotated[OutputFormat, Option()] = OutputFormat.TABLE,
) -> None:
    """Compute an A/B test's results from the current logs."""
    from m3rec_jobs.cli import progress
    from m3rec_jobs.experiments.summary import SUMMARY_COLUMNS, format_summary_rows, iter_warnings
    from m3rec_jobs.orchestration.experiments import compute_current_results
    from m3rec_jobs.query.output import WRITERS
    from m3rec_jobs.query.records import to_records
    from m3rec_schemas.game import load_game

    game_config = load_game(game)
    with progress.show_progress():
        results_table = compute_current_results(game_config, name, date)
    results = to_records(results_table)
    write_rows = WRITERS[format]
    if format == OutputFormat.TABLE:
        write_rows(SUMMARY_COLUMNS, format_summary_rows(results), sys.stdout)
    else:
        write_rows(results_table.column_names, results, sys.stdout)
    for warning in iter_warnings(game_config, results[0]):
        print(f"Warning: {warning}", file=sys.stderr)
