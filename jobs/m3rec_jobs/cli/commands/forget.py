"""`m3rec forget`: erase players from the warehouse."""

from pathlib import Path
from typing import Annotated

import typer


def run_command(
    game: Annotated[Path, typer.Argument(help="The game file.")],
    player_ids: Annotated[list[str], typer.Argument(help="The player ids, as in the logs.")],
) -> None:
    """Permanently erase players from the warehouse. Later runs skip their events in the logs."""
    from m3rec_jobs.cli.progress import show_progress
    from m3rec_jobs.maintenance.erasure import erase_players
    from m3rec_schemas.game import load_game

    unique_ids = set(player_ids)
    with show_progress():
        row_count = erase_players(load_game(game), unique_ids)
    print(f"Erased {len(unique_ids)} player(s) and deleted {row_count:,} published rows")
