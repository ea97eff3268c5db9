"""`m3rec airflow`: run a local Airflow instance."""

from pathlib import Path
from typing import Annotated

import typer


def run_command(
    games: Annotated[list[Path], typer.Argument(help="One or more game files.")],
    home: Annotated[
        Path | None,
        typer.Option(
            help="Airflow's state directory; by default .airflow beside the first game file."
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="The address that the UI listens on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port.")] = 8080,
) -> None:
    """Run a local Airflow scheduler and UI with each game's DAG, until interrupted."""
    from m3rec_jobs.cli import progress
    from m3rec_jobs.cli.local_airflow import LocalAirflow

    home_directory = (home or games[0].parent / ".airflow").absolute()
    airflow = LocalAirflow(game_files=games, home_directory=home_directory, host=host, port=port)
    with progress.show_progress():
        airflow.run_services()
