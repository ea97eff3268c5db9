"""Convert between dates and the integer days of the intermediate tables and the models."""

from datetime import date, timedelta

_EPOCH = date(1970, 1, 1)


def to_day(calendar_date: date) -> int:
    """Return the days from 1970-01-01 to `calendar_date`."""
    return (calendar_date - _EPOCH).days


def to_date(day: int) -> date:
    """Return the date `day` days after 1970-01-01."""
    return _EPOCH + timedelta(day)
