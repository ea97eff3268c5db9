"""`m3rec rollback`: restore the run before the live run."""

from pathlib import Path
from typing import Annotated

import typer


def run_command(game: Annotated[Path, typer.Argument(help="The game file.")]) -> None:
    """Remove the live run from every published table, and make the preceding run live."""
    from m3rec_jobs.publishing.commits import roll_back
    from m3rec_jobs.storage.warehouse import PUBLISH_LOCK, Warehouse
    from m3rec_schemas.game import load_game

    warehouse = Warehouse.from_game(load_game(game))
    with warehouse.acquire_lock(PUBLISH_LOCK):
        rolled_back_run, restored_run = roll_back(warehouse)
    print(f"Rolled back {rolled_back_run.run_date}, run {rolled_back_run.run_id}")
    print(f"Live: {restored_run.run_date}, run {restored_run.run_id}")
