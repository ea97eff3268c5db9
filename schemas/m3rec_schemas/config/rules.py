"""The `rules` and `publish` sections: the list constraints, and the model to publish."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from m3rec_schemas.config.section import ConfigSection, validate_date_range


class Promotion(ConfigSection):
    """A list position that is reserved for one target."""

    target: str
    """The target's id."""
    rank: int = Field(ge=1)
    """The position in the list, starting at 1."""
    start: date = Field(default=date.min, alias="from")
    """The first day on which players see it."""
    until: date = date.max
    """The last day on which players see it."""

    @model_validator(mode="after")
    def _validate_dates(self) -> Self:
        validate_date_range(self.start, self.until)
        return self


class TaskRules(ConfigSection):
    """Constraints on one task's player, group and default lists."""

    allow: tuple[str, ...] | None = None
    """If set, only these ids are recommended."""
    deny: tuple[str, ...] = ()
    """These ids are never recommended."""
    per_category: int | None = Field(default=None, ge=1)
    """The maximum number of items of one category in a list."""
    promoted: tuple[Promotion, ...] = ()
    """The reserved list positions."""
    new_share: float = Field(default=0, ge=0, le=1)
    """The minimum share of new items in a list."""
    new_days: int = Field(default=14, ge=1)
    """The number of days after its release for which an item is new."""


class PublishConfig(ConfigSection):
    """Which model's lists are published, and for which players."""

    model: Literal["best", "ranker", "m3rec", "trees", "dnn", "popular", "history"] = "best"
    """`best` uses the model that the backtest selects for each task."""
    active_days: int | None = Field(default=None, ge=1)
    """If set, only players with an event in this many days up to `run_date` get their own rows."""
