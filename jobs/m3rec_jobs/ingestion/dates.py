"""Parse calendar dates from text, and infer whether the day or the month comes first."""

import re
from datetime import date

import pyarrow as pa

from m3rec_schemas.errors import InputError

_MONTH_NAMES = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)


def parse_dates(texts: list[str], date_order: str | None) -> pa.Array:
    """Parse the lowercase `texts` as date32 values. An invalid date is null.

    `date_order` is "day_first", "month_first", or None to infer the order from `texts`.

    Raises:
        InputError: `date_order` is None, and `texts` need an order but do not determine one.
    """
    day_first_dates = [_parse_date(text, day_first=True) for text in texts]
    month_first_dates = [_parse_date(text, day_first=False) for text in texts]
    if date_order is None:
        date_order = _infer_date_order(texts, day_first_dates, month_first_dates)
    dates = day_first_dates if date_order == "day_first" else month_first_dates
    return pa.array(dates, pa.date32())


def _infer_date_order(
    texts: list[str], day_first_dates: list[date | None], month_first_dates: list[date | None]
) -> str:
    """Infer the order from the dates that are valid in only one order, such as 13/02/2024."""
    implied_orders = set()
    order_dependent_texts = []
    for text, day_first_date, month_first_date in zip(
        texts, day_first_dates, month_first_dates, strict=True
    ):
        if day_first_date == month_first_date:
            continue
        order_dependent_texts.append(text)
        if month_first_date is None:
            implied_orders.add("day_first")
        elif day_first_date is None:
            implied_orders.add("month_first")
    if order_dependent_texts and len(implied_orders) != 1:
        raise InputError(
            f"the order of day and month in the date '{order_dependent_texts[0]}' is ambiguous; "
            "set `date_order: day_first` or `date_order: month_first` in the game file"
        )
    return "day_first" if "day_first" in implied_orders else "month_first"


def _parse_date(text: str, day_first: bool) -> date | None:
    """Parse `text`. `day_first` applies only if its month is numeric and its year comes last."""
    fields = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"\w+", text)
    if len(fields) != 3:
        return None
    if len(fields[0]) == 4 and fields[0].isdigit():
        year, month, day = fields
    elif fields[1].isalpha() or (day_first and fields[0].isdigit()):
        day, month, year = fields
    else:
        month, day, year = fields
    century = 2000 if len(year) == 2 else 0
    try:
        return date(century + int(year), _parse_month(month), int(day))
    except ValueError:
        return None


def _parse_month(text: str) -> int:
    """Parse a month number or a prefix of an English month name, or raise `ValueError`."""
    for month, name in enumerate(_MONTH_NAMES, 1):
        if name.startswith(text):
            return month
    return int(text)
