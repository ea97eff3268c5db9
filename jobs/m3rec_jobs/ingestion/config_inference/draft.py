"""Draft a game file: sample the logs, infer the columns, profile the events and infer the tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from upath import UPath

from m3rec_jobs.ingestion.config_inference.column_matching import match_columns
from m3rec_jobs.ingestion.config_inference.columns import infer_columns
from m3rec_jobs.ingestion.config_inference.profile import LogProfile, profile_logs
from m3rec_jobs.ingestion.config_inference.rendering import render_game_file
from m3rec_jobs.ingestion.config_inference.samples import ColumnSamples, sample_file
from m3rec_jobs.ingestion.config_inference.tasks import InferredTask, infer_tasks
from m3rec_jobs.ingestion.files import LogFile, find_files, get_logs_root
from m3rec_jobs.ingestion.formats.records import FileRejectedError
from m3rec_jobs.ingestion.mapping import normalize_column_name
from m3rec_schemas.config.logs import REQUIRED_COLUMNS, ParsingConfig
from m3rec_schemas.errors import InputError

MAX_SAMPLED_FILES = 40
MAX_PROFILED_BYTES = 2_000_000_000
MAX_REPORTED_SAMPLE_ERRORS = 3
WAREHOUSE_DIRECTORY_NAME = "warehouse"

_CATALOG_NAME_PATTERN = re.compile(r"(items|catalog(ue)?|products)\.", re.IGNORECASE)
_GENERIC_DIRECTORY_PATTERN = re.compile(r"log|event|data|export")


@dataclass(frozen=True)
class GameFileDraft:
    """A generated game file."""

    text: str
    """The YAML, which starts with `warnings` as comments."""
    warnings: list[str]
    """The settings that could not be decided, and the problems found in the logs."""


def draft_game_file(
    logs: str, column_overrides: dict[str, str], parsing_config: ParsingConfig
) -> GameFileDraft:
    """Draft a game file for the absolute path, glob or URI `logs`.

    `column_overrides` and `parsing_config` hold the settings that the user gave as options.
    """
    root = get_logs_root(logs)
    warehouse = WAREHOUSE_DIRECTORY_NAME if root.protocol else str(root / WAREHOUSE_DIRECTORY_NAME)
    files = find_files(logs, excluded_paths=[warehouse])
    catalog_path, catalog_columns = _find_catalog(root, parsing_config.encoding)
    files = [file for file in files if file.path != catalog_path]

    inferred = infer_columns(_sample_files(logs, files, parsing_config.encoding), column_overrides)
    warnings = list(inferred.warnings)
    if catalog_path and not _has_item_id_column(catalog_columns, inferred.columns):
        warnings.append(f"To use {catalog_path} as the `catalog`, rename its id column to item_id.")
        catalog_path = None
    if "timezone" not in parsing_config.model_fields_set:
        warnings.append("The time zone, which determines the game day, is unknown. UTC is assumed.")
    settings = _build_settings(logs, root, catalog_path, parsing_config) | inferred.parsing_settings

    profile = LogProfile()
    if inferred.columns.keys() >= set(REQUIRED_COLUMNS):
        profiled_files = _select_profiled_files(files)
        profile = profile_logs(
            settings | inferred.assumed_settings | {"columns": inferred.columns}, profiled_files
        )
        if len(profiled_files) < len(files):
            warnings.append(
                f"Event counts and repeat rates cover only the last {len(profiled_files):,} files."
            )
    tasks = infer_tasks(profile.events)
    warnings += profile.warnings
    warnings += _iter_task_warnings(tasks, profile)
    return GameFileDraft(render_game_file(settings, inferred, profile, tasks, warnings), warnings)


def _find_catalog(root: UPath, encoding: str) -> tuple[UPath | None, set[str]]:
    """Find a file in `root` or its parent that is named like a catalog and has no player column.

    Returns:
        Its path and its normalized column names, or None and an empty set.
    """
    for directory in (root, root.parent):
        for path in sorted(directory.iterdir()):
            if not (_CATALOG_NAME_PATTERN.match(path.name) and path.is_file()):
                continue
            try:
                samples = sample_file(LogFile.from_path(path, path.name), encoding)
            except FileRejectedError:
                continue
            if samples and "player_id" not in match_columns(samples):
                return path, set(map(normalize_column_name, samples))
    return None, set()


def _has_item_id_column(catalog_columns: set[str], log_columns: dict[str, str]) -> bool:
    """Return whether `catalog_columns` include `item_id`, or its source column in `log_columns`."""
    source_column = log_columns.get("item_id", "item_id").strip("`")
    return "itemid" in catalog_columns or normalize_column_name(source_column) in catalog_columns


def _sample_files(logs: str, files: list[LogFile], encoding: str) -> dict[LogFile, ColumnSamples]:
    """Sample up to `MAX_SAMPLED_FILES` evenly spaced `files`, skipping rejected ones."""
    samples_by_file = {}
    errors = []
    stride = len(files) // MAX_SAMPLED_FILES + 1
    for file in files[::stride]:
        try:
            samples_by_file[file] = sample_file(file, encoding)
        except FileRejectedError as error:
            errors.append(f"{file.name}: {error}")
    if not any(samples_by_file.values()):
        summary = f"{logs} contains no readable rows of CSV, TSV, JSON Lines or Parquet"
        raise InputError("; ".join([summary, *errors[:MAX_REPORTED_SAMPLE_ERRORS]]))
    return samples_by_file


def _build_settings(
    logs: str, root: UPath, catalog_path: UPath | None, parsing_config: ParsingConfig
) -> dict[str, Any]:
    """Return the scalar top-level settings, in the order in which they are written."""
    game_name = root.parent.name if _GENERIC_DIRECTORY_PATTERN.search(root.name) else root.name
    settings = {"game": game_name or "game", "timezone": parsing_config.timezone, "logs": logs}
    if catalog_path:
        settings["catalog"] = str(catalog_path)
    settings["warehouse"] = WAREHOUSE_DIRECTORY_NAME
    return settings | parsing_config.model_dump(exclude_defaults=True)


def _select_profiled_files(files: list[LogFile]) -> list[LogFile]:
    """Return the last `files` that fit in `MAX_PROFILED_BYTES`, and at least one."""
    cumulative_bytes = accumulate(file.size for file in reversed(files))
    file_count = sum(total_bytes <= MAX_PROFILED_BYTES for total_bytes in cumulative_bytes)
    return files[-max(file_count, 1) :]


def _iter_task_warnings(tasks: list[InferredTask], profile: LogProfile) -> Iterator[str]:
    if profile.events and not tasks:
        yield "No event has an item_id or a friend_id. Run init again with `--column item_id=NAME`."
    if len(tasks) > 1:
        yield "The first task is the main task. Reorder the tasks, and delete those not needed."
    if tasks and profile.first_day == profile.last_day:
        yield "`repeats` cannot be inferred, because the logs cover a single day."
        return
    for task in tasks:
        if task.is_repeats_uncertain:
            yield (
                f"`repeats` is uncertain for task {task.name}: the repeat rate is "
                f"{task.repeat_rate:.1%} in {task.statistics.event_count:,} events."
            )
