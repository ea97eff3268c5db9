"""The base class of the game file's sections."""

from datetime import date
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class ConfigSection(BaseModel):
    """A frozen config that rejects an unknown key and suggests the closest known key."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known_keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known_keys:
                matches = get_close_matches(str(key).lower(), known_keys, n=1)
                hint = (
                    f"did you mean '{matches[0]}'?" if matches else f"use {', '.join(known_keys)}"
                )
                raise ValueError(f"unknown key '{key}'; {hint}")
        return data


def validate_date_range(start: date, until: date) -> None:
    """Raise ValueError if `start`, the value of the key `from`, is after `until`."""
    if start > until:
        raise ValueError(f"'from' ({start}) is after 'until' ({until})")
