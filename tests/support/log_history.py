"""Weeks of regular purchases, for testing the log checks."""

from datetime import date, timedelta

from tests.support.log_directory import make_event

FRIDAY = date(2024, 3, 29)
SATURDAY = date(2024, 3, 30)
SUNDAY = date(2024, 3, 31)

ITEM_COUNT = 9
HISTORY_DAYS = 39


def make_purchases(day, count=100, **columns):
    """Return `count` purchases by distinct players on the date `day`, overriding `columns`."""
    return [
        make_event(f"i{index % ITEM_COUNT}", player=f"p{index}") | {"ts": str(day)} | columns
        for index in range(count)
    ]


def write_history(log_directory, get_event_count=lambda day: 100, end_day=FRIDAY):
    """Write `get_event_count(day)` purchases for each of the `HISTORY_DAYS` before `end_day`."""
    days = [end_day - timedelta(days=offset) for offset in range(1, HISTORY_DAYS + 1)]
    rows = [row for day in days for row in make_purchases(day, get_event_count(day))]
    log_directory.write_file("history.jsonl", rows)
