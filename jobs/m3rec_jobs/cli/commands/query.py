"""The `m3rec query` command."""

import gc
import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class OutputFormat(StrEnum):
    """The values of `--format`. Each is a key of `m3rec_jobs.query.output.WRITERS`."""

    TABLE = auto()
    CSV = auto()
    JSON = auto()


def run_command(
    game: Annotated[Path, Argument(help="The game file.")],
    sql: Annotated[
        str | None, Argument(help="One DuckDB query. Omit it to list the tables and columns.")
    ] = None,
    format: Annotated[OutputFormat, Option()] = OutputFormat.TABLE,
) -> None:
    """Run SQL over the published tables."""
    # Imports take nearly all of a lookup's time, and garbage collection would be a quarter of it.
    gc.disable()
    from m3rec_jobs.query.database import Database
    from m3rec_jobs.query.output import WRITERS
    from m3rec_jobs.query.reference import COLUMN_LISTING_HEADER, iter_column_listing
    from m3rec_schemas.game import load_game

    gc.freeze()
    gc.enable()
    write_rows = WRITERS[format]
    with Database(load_game(game)) as database:
        if sql is None:
            write_rows(COLUMN_LISTING_HEADER, iter_column_listing(), sys.stdout)
            print(
                "Append _latest to the name of a table with a run_date to read only the live run.",
                file=sys.stderr,
            )
        else:
            column_names, rows = database.fetch_rows(sql)
            write_rows(column_names, rows, sys.stdout)
