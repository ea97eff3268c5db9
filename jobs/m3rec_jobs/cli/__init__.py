"""The `m3rec` command line. Each module in `commands` defines the command of the same name."""

import pkgutil
import sys
from importlib import import_module

import typer

from m3rec_jobs.cli import commands
from m3rec_schemas.errors import InputError


def _create_app() -> typer.Typer:
    typer_app = typer.Typer(
        help="Nightly recommendations for games: raw logs in, player and group tables out.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module_info in pkgutil.iter_modules(commands.__path__):
        command_module = import_module(f"{commands.__name__}.{module_info.name}")
        typer_app.command(module_info.name)(command_module.run_command)
    return typer_app


app = _create_app()


def main() -> None:
    """Run the command in `sys.argv`. An input or I/O error exits with status 1 and no traceback."""
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"m3rec: {error}")
