"""Convert small Arrow tables to Python records."""

from collections import namedtuple
from typing import Any

import pyarrow as pa


def to_records(table: pa.Table) -> list[Any]:
    """Return the rows of `table` as named tuples, with a field for each column."""
    record_type = namedtuple("record_type", table.column_names)  # type: ignore[misc]
    return [record_type(**row) for row in table.to_pylist()]
