"""List log files, and parse the dates and column values in their paths."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from urllib.parse import unquote

from upath import UPath

from m3rec_jobs.ingestion.mapping import normalize_column_name
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig

MIN_FILE_AGE_SECONDS = 0.5
"""A file must be unmodified for this long before it counts as completely written."""

# Hidden files and directories, system files, partial copies, checksums and documentation.
_IGNORED_PATH_PATTERN = re.compile(
    r"(^|/)([._][^/=]*(/|$)|~\$|readme[^/]*$|thumbs\.db$|desktop\.ini$)"
    r"|(\.(tmp|temp|part|partial|inprogress|crdownload|crc|md5|sha256|md|ya?ml)|_copying_|~)$",
    re.IGNORECASE,
)
_LOG_SUFFIX_PATTERN = re.compile(r"\.(csv|tsv|jsonl|ndjson|parquet|gz)$")
_PATH_DATE_PATTERN = re.compile(r"(?<!\d)(20\d\d)(?:[-_/]|/month=)?(\d\d)(?:[-_/]|/day=)?(\d\d)")
_HIVE_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class LogFile:
    """A log file, with its metadata at the time of listing."""

    path: UPath
    name: str
    """The path relative to the root of the logs."""
    size: int
    """The size in bytes."""
    version_tag: str
    """A version tag that changes whenever the file changes. The ingest manifest stores it."""

    @classmethod
    def from_path(cls, path: UPath, name: str, info: dict[str, Any] | None = None) -> LogFile:
        """Describe the file at `path` as `name`. Passing its fsspec `info` saves a request."""
        info = info or path.fs.info(path.path)
        if info.get("islink"):
            info = path.fs.info(path.resolve().path)
        return cls(path, name, info["size"], _build_version_tag(info))

    def is_being_written(self) -> bool:
        """Return whether the file has changed or disappeared since it was listed.

        Waits until the file is `MIN_FILE_AGE_SECONDS` old, so that an active writer is detected.
        """
        self.path.fs.invalidate_cache()
        try:
            age_seconds = time.time() - self.path.stat().st_mtime
            if 0 <= age_seconds < MIN_FILE_AGE_SECONDS:
                time.sleep(MIN_FILE_AGE_SECONDS - age_seconds)
            return LogFile.from_path(self.path, self.name).version_tag != self.version_tag
        except FileNotFoundError:
            return True

    def get_path_value(self, column_name: str) -> str | None:
        """Return the value that the path gives `column_name` in every row, if any.

        `column_name` is `_file`, `_folder`, `_name`, or the key of a `key=value` directory.
        """
        *directories, file_name = self.name.split("/")
        if column_name.startswith("_"):
            pseudo_columns = {
                "_file": self.name,
                "_folder": directories[0] if directories else "",
                "_name": re.split(r"[-_ ]+\d|\.", file_name)[0],
            }
            return pseudo_columns.get(column_name)
        for directory in directories:
            key, _, value = directory.partition("=")
            has_value = value not in ("", _HIVE_NULL_VALUE)
            if has_value and normalize_column_name(key) == normalize_column_name(column_name):
                return unquote(value)
        return None


def parse_date_from_name(name: str) -> date | None:
    """Return the first valid date in the relative path `name`, if any."""
    for year, month, day in _PATH_DATE_PATTERN.findall(name):
        with suppress(ValueError):
            return date(int(year), int(month), int(day))
    return None


def get_logs_root(logs: str) -> UPath:
    """Return the directory that file names are relative to, for the path, glob or URI `logs`."""
    try:
        path = UPath(logs)
        if path.exists():
            return path if path.is_dir() else path.parent
    except (ImportError, ValueError) as error:
        raise InputError(f"cannot read {logs}: {error}") from None
    return next((ancestor for ancestor in (path, *path.parents) if not _is_glob(ancestor)), path)


def list_log_files(game: GameConfig) -> list[LogFile]:
    """Return the log files of `game`, excluding its catalog, warehouse and marker files."""
    files = find_files(game.logs, excluded_paths=(game.catalog, game.warehouse))
    marker = game.checks.marker
    # A marker with a log file suffix is the day's log file itself.
    if not marker or _LOG_SUFFIX_PATTERN.search(marker):
        return files
    literal_fragments = re.split(r"\{.*?\}", marker)
    marker_pattern = re.compile(".+".join(map(re.escape, literal_fragments)))
    return [file for file in files if not marker_pattern.fullmatch(file.name)]


def find_files(logs: str, excluded_paths: Sequence[str | None] = ()) -> list[LogFile]:
    """Return the data files under the path, glob or URI `logs`, sorted by name.

    Symbolic links are followed. The files and directories in `excluded_paths` are skipped.
    """
    root = get_logs_root(logs)
    logs_path = UPath(logs)
    logs_path.fs.invalidate_cache()
    if _is_glob(logs_path):
        start_paths = list(root.glob(_get_relative_name(logs_path.path, root)))
    elif logs_path.exists():
        start_paths = [logs_path]
    else:
        raise InputError(f"there is no file or directory {logs}")

    excluded_prefixes = tuple(f"{UPath(path).path}/" for path in excluded_paths if path)
    files_by_name: dict[str, LogFile] = {}
    pending_paths = [path.path for path in start_paths]
    visited_link_targets = set()
    while pending_paths:
        for path, info in logs_path.fs.find(pending_paths.pop(), detail=True).items():
            name = _get_relative_name(path, root)
            # A file that `logs` names directly is read whatever its name.
            is_ignored = _IGNORED_PATH_PATTERN.search(name) and path != logs_path.path
            if is_ignored or f"{path}/".startswith(excluded_prefixes):
                continue
            if info.get("islink") and (root / name).is_dir():
                link_target = (root / name).resolve()
                if link_target not in visited_link_targets:
                    visited_link_targets.add(link_target)
                    pending_paths += [child.path for child in (root / name).iterdir()]
            elif not path.endswith("/"):
                files_by_name[name] = LogFile.from_path(root / name, name, info)
    return [files_by_name[name] for name in sorted(files_by_name)]


def _build_version_tag(info: dict[str, Any]) -> str:
    """Join the size in the fsspec `info` with its ETag or, if it has none, its timestamps."""
    etags = [info[key] for key in ("ETag", "etag") if key in info]
    times = [info[key] for key in ("mtime", "created") if key in info]
    version_values = etags or [
        value.timestamp() if isinstance(value, datetime) else value for value in times
    ]
    return " ".join(map(str, [info["size"], *version_values]))


def _get_relative_name(path: str, root: UPath) -> str:
    return path.removeprefix(root.path).lstrip("/")


def _is_glob(path: UPath) -> bool:
    return bool(re.search(r"[*?\[]", path.path)) and not path.exists()
