"""Stream a query's rows to a text file as an aligned table, CSV or JSON."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TextIO

Rows = Iterable[Sequence[Any]]
RowWriter = Callable[[Sequence[str], Rows, TextIO], None]

_WIDTH_SAMPLE_LINE_COUNT = 1000
_MIN_FIXED_POINT_MAGNITUDE = 0.01
"""A smaller float is shown with 3 significant digits instead of 4 decimals."""
# Matches text that a spreadsheet would evaluate: a formula prefix, unless it is a signed number.
_FORMULA_PATTERN = re.compile(r"(?![+-]\d+(\.\d+)?\Z)([\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def write_table(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    """Write the header `columns` and `rows` to `stream` as aligned text.

    The first lines determine the column widths. A wider value in a later line is not truncated.
    """
    # Imported here because the other formats do not need it.
    from rich.cells import cell_len

    lines = ([_format_table_cell(value) for value in row] for row in chain([columns], rows))
    header, *sampled_lines = islice(lines, _WIDTH_SAMPLE_LINE_COUNT)
    widths = [max(map(cell_len, cells)) for cells in zip(header, *sampled_lines, strict=True)]
    separator = ["-" * width for width in widths]
    for line in chain([header, separator], sampled_lines, lines):
        padded_cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        print("  ".join(padded_cells).rstrip(), file=stream)


def write_csv(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    """Write the header `columns` and `rows` to `stream` as CSV, escaping spreadsheet formulas."""
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_encode_csv_cell, row) for row in chain([columns], rows))


def write_json(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    """Write `rows` to `stream` as a JSON array of objects whose keys are `columns`."""
    keys = _deduplicate_column_names(columns)
    stream.write("[")
    for row_index, row in enumerate(rows):
        record = _to_json_value(dict(zip(keys, row, strict=True)))
        separator = ",\n" if row_index > 0 else ""
        stream.write(separator + json.dumps(record, default=str))
    stream.write("]\n")


WRITERS: dict[str, RowWriter] = {"table": write_table, "csv": write_csv, "json": write_json}
"""The writer for each value of the `--format` option."""


def _format_table_cell(value: Any) -> str:
    if isinstance(value, float):
        if abs(value) >= _MIN_FIXED_POINT_MAGNITUDE:
            return str(round(value, 4))
        return str(float(f"{value:.3g}"))
    text = "" if value is None else str(value)
    # Control characters in a name must not reach the terminal.
    return text if text.isprintable() else repr(text)[1:-1]


def _encode_csv_cell(value: Any) -> Any:
    """Encode a nested `value` as JSON, and prefix a formula with `'` to make it plain text."""
    if isinstance(value, list | dict):
        return json.dumps(_to_json_value(value), default=str, ensure_ascii=False)
    if isinstance(value, str) and _FORMULA_PATTERN.match(value):
        return f"'{value}"
    return value


def _deduplicate_column_names(column_names: Sequence[str]) -> list[str]:
    """Append `_` to each repeated name: a join can repeat a name, but a JSON object cannot."""
    unique_names: list[str] = []
    for name in column_names:
        while name in unique_names:
            name += "_"
        unique_names.append(name)
    return unique_names


def _to_json_value(value: Any) -> Any:
    """Recursively replace the values that JSON lacks: NaN and infinity by None, and decimals."""
    match value:
        case dict():
            return {str(key): _to_json_value(element) for key, element in value.items()}
        case list() | tuple():
            return [_to_json_value(element) for element in value]
        case Decimal() if value == int(value):
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
    return value
