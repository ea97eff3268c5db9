"""Table contracts: the source of each table's Arrow and Spark schemas, checks and reference."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa


@dataclass(frozen=True)
class Column:
    """A column's name, type and constraints."""

    name: str
    type: pa.DataType
    description: str
    required: bool = True
    """Whether null values are invalid."""
    between: tuple[float | None, float | None] | None = None
    """The inclusive minimum and maximum. None is unbounded."""
    values: tuple[str, ...] | None = None
    """The allowed values."""
    severity: Literal["fail", "warn"] = "fail"
    """Whether a row that violates these constraints fails the run or logs a warning."""


@dataclass(frozen=True)
class Contract:
    """A table's name, columns and unique keys."""

    name: str
    description: str
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...] = ()
    """Column sets that are unique within a run. The first is the primary key."""

    @property
    def schema(self) -> pa.Schema:
        """The Arrow schema, with each column's description as its comment."""
        return pa.schema(
            pa.field(column.name, column.type, metadata={"comment": column.description})
            for column in self.columns
        )
