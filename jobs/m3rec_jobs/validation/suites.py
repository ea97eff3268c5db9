"""Run a Great Expectations suite on a stream of Arrow batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import great_expectations as gx
import pandas as pd
import pyarrow as pa
from great_expectations.core import ExpectationValidationResult
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations import Expectation
from great_expectations.expectations.metadata_types import FailureSeverity

MAX_EXAMPLE_COUNT = 5
GX_SEVERITIES = {"fail": FailureSeverity.CRITICAL, "warn": FailureSeverity.WARNING}
MESSAGE_COLUMN = "check_message"
"""If a batch has this column, its value describes an unexpected row instead of the row's fields."""

# Great Expectations hashes a batch below this size twice, which takes longer than validating it.
pandas_execution_engine.HASH_THRESHOLD = 0


@dataclass(frozen=True)
class CheckResult:
    """The result of one expectation. Adding two results merges those of two batches."""

    expectation: Expectation
    checked_count: int = 0
    unexpected_count: int = 0
    examples: tuple[str, ...] = ()
    """Descriptions of the first unexpected rows."""
    error: str | None = None
    """Why the expectation could not be evaluated."""

    @property
    def status(self) -> Literal["passed", "warned", "failed"]:
        """The value of `checks.outcome`. An error is a failure at any severity."""
        if self.error is not None:
            return "failed"
        if not self.unexpected_count:
            return "passed"
        return "warned" if self.expectation.severity == GX_SEVERITIES["warn"] else "failed"

    def __add__(self, other: CheckResult) -> CheckResult:
        return CheckResult(
            expectation=self.expectation,
            checked_count=self.checked_count + other.checked_count,
            unexpected_count=self.unexpected_count + other.unexpected_count,
            examples=(self.examples + other.examples)[:MAX_EXAMPLE_COUNT],
            error=self.error or other.error,
        )


def validate_batches(
    expectations: Sequence[Expectation], batches: Iterable[pa.Table]
) -> list[CheckResult]:
    """Return the result of each of `expectations`, summed over `batches`.

    The expectations must have distinct descriptions. One that raises or returns no result fails.
    """
    totals = [CheckResult(expectation) for expectation in expectations]
    suite = gx.ExpectationSuite("m3rec", [expectation.copy() for expectation in expectations])
    for rows in batches:
        gx_batch = _get_batch_definition().get_batch({"dataframe": _to_dataframe(rows)})
        gx_result_by_description = {
            gx_result.expectation_config.description: gx_result
            for gx_result in gx_batch.validate(suite, result_format="SUMMARY").results
            if gx_result.expectation_config is not None
        }
        for index, expectation in enumerate(expectations):
            gx_result = gx_result_by_description.get(expectation.description)
            totals[index] += _to_check_result(expectation, gx_result, rows)
    return totals


@cache
def _get_batch_definition() -> BatchDefinition:
    """Return the batch definition of the process's in-memory context, which sends no analytics."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    gx_context = gx.get_context(config, mode="ephemeral")
    asset = gx_context.data_sources.add_pandas("m3rec").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("rows")


def _to_dataframe(rows: pa.Table) -> pd.DataFrame:
    """Convert `rows` to pandas without creating a Python object per cell.

    Strings stay in Arrow memory. Integers are widened to 64 bits, the only width for which Great
    Expectations vectorizes its bounds check.
    """
    widened_fields = [
        field.with_type(pa.int64()) if pa.types.is_integer(field.type) else field
        for field in rows.schema
    ]
    return rows.cast(pa.schema(widened_fields)).to_pandas(
        date_as_object=False,
        split_blocks=True,
        types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get,
    )


def _to_check_result(
    expectation: Expectation, gx_result: ExpectationValidationResult | None, rows: pa.Table
) -> CheckResult:
    if gx_result is None or "unexpected_count" not in gx_result.result:
        return CheckResult(expectation, error=_get_error_message(gx_result))
    unexpected_indices = gx_result.result.get("partial_unexpected_index_list") or []
    examples = tuple(
        _format_row(rows.slice(index, 1).to_pylist()[0])
        for index in unexpected_indices[:MAX_EXAMPLE_COUNT]
    )
    return CheckResult(
        expectation=expectation,
        checked_count=gx_result.result["element_count"],
        unexpected_count=gx_result.result["unexpected_count"],
        examples=examples,
    )


def _format_row(row: dict[str, Any]) -> str:
    if MESSAGE_COLUMN in row:
        return row[MESSAGE_COLUMN]
    return ", ".join(
        f"{name}={value!r}" if isinstance(value, str) else f"{name}={value}"
        for name, value in row.items()
        if name not in ("run_date", "run_id")
    )


def _get_error_message(gx_result: ExpectationValidationResult | None) -> str:
    exception_info = (gx_result.exception_info if gx_result else None) or {}
    # `exception_info` either describes one exception, or maps each failed metric to one.
    for exception in (exception_info, *exception_info.values()):
        if not isinstance(exception, str | bool | None) and exception.get("exception_message"):
            return str(exception["exception_message"])
    return "Great Expectations returned no result"
