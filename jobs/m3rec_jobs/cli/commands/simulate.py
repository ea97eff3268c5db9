"""`m3rec simulate`: write a simulated game."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def run_command(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The output directory. No file is overwritten.")
    ],
    players: Annotated[int, typer.Option(min=1, max=100_000_000)] = 10_000,
    days: Annotated[int, typer.Option(min=1, max=10_000)] = 60,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    items: Annotated[
        int | None,
        typer.Option(min=12, max=10_000_000, show_default="players / 50, from 200 to 20,000"),
    ] = None,
    last_day: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], show_default="yesterday, in UTC")
    ] = None,
    lift: Annotated[
        float | None,
        typer.Option(
            min=-1,
            max=1,
            help="Simulate an experiment with this relative lift in the treatment arm's clicks.",
        ),
    ] = None,
) -> None:
    """Write a simulated game's logs, catalog and game file."""
    from rich.console import Console
    from rich.progress import track

    from m3rec_jobs.simulator import Scenario, simulate

    yesterday = datetime.now(UTC) - timedelta(days=1)
    scenario = Scenario(
        players=players,
        days=days,
        seed=seed,
        items=items,
        last_day=(last_day or yesterday).date(),
        lift=lift,
    )
    track_progress = partial(track, description="Simulating days", console=Console(stderr=True))
    game_file = simulate(directory, scenario, track_progress)
    print(game_file)
