"""The Jinja filters with which the templates format values."""

from datetime import date


def format_cell(value: object) -> str:
    """Format `value` for a table cell or a tooltip. None becomes an empty string."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return str(value)


def format_tick(value: date | float) -> str:
    """Format `value` as a short axis label, such as `2.5k`."""
    if isinstance(value, date):
        return str(value)
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    if value >= 1e3:
        return f"{value / 1e3:g}k"
    return f"{value:g}"


TEMPLATE_FILTERS = {"format_cell": format_cell, "format_tick": format_tick, "format_number": format}
