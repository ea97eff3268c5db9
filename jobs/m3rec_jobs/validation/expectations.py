"""Translate a table's contract to expectations. Each description is the name of a check."""

from typing import Any

from great_expectations.expectations import (
    Expectation,
    ExpectColumnValuesToBeBetween,
    ExpectColumnValuesToBeInSet,
    ExpectColumnValuesToBeUnique,
    ExpectColumnValuesToNotBeNull,
    ExpectCompoundColumnsToBeUnique,
)

from m3rec_jobs.validation.suites import GX_SEVERITIES
from m3rec_schemas.contract import Column, Contract


def build_expectations(contract: Contract) -> list[Expectation]:
    """Return the expectations for the columns of `contract`, followed by those for its keys."""
    expectations = []
    for column in contract.columns:
        expectations += _build_column_expectations(column)
    return expectations + [_build_key_expectation(key) for key in contract.keys]


def select_constrained_columns(contract: Contract) -> list[str]:
    """Return the names of the columns that the expectations of `contract` read."""
    key_columns = {name for key in contract.keys for name in key}
    return [
        column.name
        for column in contract.columns
        if column.required or column.between or column.values or column.name in key_columns
    ]


def _build_column_expectations(column: Column) -> list[Expectation]:
    options: dict[str, Any] = {"column": column.name, "severity": GX_SEVERITIES[column.severity]}
    expectations: list[Expectation] = []
    if column.required:
        expectations.append(
            ExpectColumnValuesToNotBeNull(description=f"{column.name} has a value", **options)
        )
    if column.between:
        min_value, max_value = column.between
        expectations.append(
            ExpectColumnValuesToBeBetween(
                min_value=min_value,
                max_value=max_value,
                description=f"{column.name} is {_format_bounds(min_value, max_value)}",
                **options,
            )
        )
    if column.values:
        expectations.append(
            ExpectColumnValuesToBeInSet(
                value_set=list(column.values),
                description=f"{column.name} is one of {', '.join(column.values)}",
                **options,
            )
        )
    return expectations


def _format_bounds(min_value: float | None, max_value: float | None) -> str:
    bounds = []
    if min_value is not None:
        bounds.append(f"at least {min_value}")
    if max_value is not None:
        bounds.append(f"at most {max_value}")
    return " and ".join(bounds)


def _build_key_expectation(key: tuple[str, ...]) -> Expectation:
    description = f"no two rows share {', '.join(key)}"
    if len(key) == 1:
        return ExpectColumnValuesToBeUnique(column=key[0], description=description)
    return ExpectCompoundColumnsToBeUnique(
        column_list=list(key), ignore_row_if="never", description=description
    )
