"""The `m3rec init` command."""

import os
import sys
from typing import Annotated

import typer


def run_command(
    logs: Annotated[str, typer.Argument(help="A log file, directory, glob or URI.")],
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=SOURCE",
            help="Set the source of a canonical column, such as player_id=user.id.",
        ),
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The time zone that determines the game day.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The encoding of CSV and TSV files, if not UTF-8.")
    ] = None,
) -> None:
    """Draft a game file from the contents of the logs: m3rec init LOGS > game.yaml"""
    from pydantic import ValidationError

    from m3rec_jobs.ingestion.config_inference.draft import draft_game_file
    from m3rec_schemas.config.logs import ParsingConfig
    from m3rec_schemas.errors import InputError

    absolute_logs = logs if "://" in logs else os.path.abspath(os.path.expanduser(logs))
    column_overrides = _parse_column_options(column or [])
    parsing_options = {"timezone": timezone, "encoding": encoding}
    try:
        parsing_config = ParsingConfig.model_validate(
            {key: value for key, value in parsing_options.items() if value}
        )
        draft = draft_game_file(absolute_logs, column_overrides, parsing_config)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    print(draft.text)
    # When stdout is redirected, the user does not see the warnings in the draft's comments.
    if not sys.stdout.isatty():
        for warning in draft.warnings:
            print(f"Not decided: {warning}", file=sys.stderr)


def _parse_column_options(options: list[str]) -> dict[str, str]:
    """Split each of the `--column` values `options` at its first equals sign."""
    column_overrides = {}
    for option in options:
        canonical_column, _, source = option.partition("=")
        column_overrides[canonical_column] = source
    return column_overrides
