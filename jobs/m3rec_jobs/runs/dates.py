"""Resolve and validate the game day that a run processes."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig


def resolve_run_date(
    game: GameConfig, requested_date: date | str | None = None, now: datetime | None = None
) -> date:
    """Return `requested_date`, or by default the last day that has ended in `game.timezone`.

    Raise `InputError` if `requested_date` is not an ISO date or has not ended at the time `now`.
    """
    today = (now or datetime.now(UTC)).astimezone(ZoneInfo(game.timezone)).date()
    yesterday = today - timedelta(days=1)
    if not requested_date:
        return yesterday
    try:
        run_date = date.fromisoformat(str(requested_date))
    except ValueError:
        raise InputError(
            f"'{requested_date}' is not a date: use the format YYYY-MM-DD, as in {yesterday}"
        ) from None
    if run_date > yesterday:
        raise InputError(
            f"the game day {run_date} has not ended in {game.timezone}; "
            f"the last complete day is {yesterday}"
        )
    return run_date
