"""The settings that locate, parse and check the logs."""

import codecs
import re
from datetime import date
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from m3rec_schemas.config.section import ConfigSection

REQUIRED_COLUMNS = ("ts", "player_id", "event")
STRING_COLUMNS = ("player_id", "event", "item_id", "friend_id", "category", "event_id")
NUMERIC_COLUMNS = ("quantity", "amount")


class CheckConfig(ConfigSection):
    """The `checks` section. It decides whether a run continues, and changes no published row."""

    max_quarantined: float = Field(default=0.05, ge=0, le=1)
    """The maximum share of quarantined rows, both on `run_date` and over all days."""
    min_volume: float = Field(default=0.4, ge=0, le=1)
    """The minimum event count on `run_date`, as a share of the baseline volume."""
    max_jump: float = Field(default=0.3, ge=0, le=1)
    """The maximum increase over earlier days in the share of empty ids or of unknown items."""
    marker: str | None = None
    """A file under `logs` that marks a day as complete, such as `dt={date}/_SUCCESS`."""
    accept: tuple[date, ...] = ()
    """Run dates on which a failed log check is only a warning."""

    @field_validator("marker")
    @classmethod
    def _validate_marker(cls, marker: str | None) -> str | None:
        if marker is not None and not re.fullmatch(
            r"(?:[^{}]*\{date(?::[^{}]+)?\})+[^{}]*", marker
        ):
            raise ValueError("the name must contain {date}, or a format such as {date:%Y/%m/%d}")
        return marker


class ParsingConfig(ConfigSection):
    """How to parse text values. The field order is an input of `compute_parsing_hash`."""

    timezone: str = "UTC"
    """The time zone of the game day, and of timestamps without an offset."""
    date_order: Literal["day_first", "month_first"] | None = None
    """The field order of an ambiguous date such as 01/02/2024."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal separator of an ambiguous number such as 1,234."""
    encoding: str = "utf-8-sig"
    """The encoding of CSV and TSV files."""

    @field_validator("timezone")
    @classmethod
    def _validate_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except KeyError, ValueError, OSError:
            raise ValueError(f"'{name}' is not a time zone such as Asia/Shanghai") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding such as cp1252") from None
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


class LogConfig(ParsingConfig):
    """The top-level keys of the game file that ingest depends on."""

    logs: str
    """The location of the logs: a file, directory, glob or URI."""
    catalog: str | None = None
    """The location of the item catalog."""
    columns: dict[str, str | None] = {}
    """Each canonical column's source: a name, a nested path, a Spark SQL expression or null."""
    series: dict[str, Literal["sum", "last"]] = {}
    """Numeric log columns, and the daily aggregation of each."""
    checks: CheckConfig = CheckConfig()

    @property
    def canonical_columns(self) -> tuple[str, ...]:
        """The names that `columns` can map."""
        return ("ts", *STRING_COLUMNS, *NUMERIC_COLUMNS, *self.series)

    @property
    def log_columns(self) -> dict[str, str]:
        """The source column or expression of each canonical column that is not mapped to null."""
        sources = {name: self.columns.get(name, f"`{name}`") for name in self.canonical_columns}
        return {name: source for name, source in sources.items() if source}

    @model_validator(mode="after")
    def _validate_columns(self) -> Self:
        if unknown_columns := self.columns.keys() - set(self.canonical_columns):
            known_columns = ", ".join(self.canonical_columns)
            raise ValueError(f"columns: '{min(unknown_columns)}' is not one of {known_columns}")
        if non_numeric_columns := self.series.keys() & {"ts", *STRING_COLUMNS}:
            raise ValueError(f"series: '{min(non_numeric_columns)}' is not a numeric column")
        return self
