"""Detect whether a day's logs have arrived, for a scheduler that waits for them."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from m3rec_jobs.ingestion.files import LogFile, get_logs_root, list_log_files, parse_date_from_name
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig


def have_logs_arrived(game: GameConfig, day: date) -> bool:
    """Return whether the logs of `game` are complete for `day`.

    With `checks.marker`, the marker file must exist. Otherwise, some log file must be named for
    `day` or a later date, or modified after `day` ended. A day in `checks.accept` needs neither.
    """
    is_accepted = day in game.checks.accept
    if game.checks.marker:
        return is_accepted or has_marker(game, day)
    try:
        files = list_log_files(game)
    except InputError:
        return False
    day_end = datetime.combine(day + timedelta(days=1), time(), ZoneInfo(game.timezone))
    return is_accepted or any(_is_recent_file(file, day, day_end) for file in reversed(files))


def get_marker_path(game: GameConfig, day: date) -> str:
    """Return the path of the `checks.marker` file for `day`, relative to the logs of `game`."""
    return str(game.checks.marker).format(date=day)


def has_marker(game: GameConfig, day: date) -> bool:
    """Return whether the `checks.marker` file of `game` exists for `day`."""
    root = get_logs_root(game.logs)
    root.fs.invalidate_cache()
    return (root / get_marker_path(game, day)).exists()


def _is_recent_file(file: LogFile, day: date, day_end: datetime) -> bool:
    """Return whether `file` is named for `day` or later, or was modified from `day_end` on."""
    date_in_name = parse_date_from_name(file.name) or date.min
    return date_in_name >= day or file.path.stat().st_mtime >= day_end.timestamp()
