"""The form of every log check: a few measurements, each of which must not exceed a limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from great_expectations.expectations import ExpectColumnValuesToBeBetween

from m3rec_jobs.validation.suites import (
    GX_SEVERITIES,
    MESSAGE_COLUMN,
    CheckResult,
    validate_batches,
)

_VALUE_COLUMN = "measurement"


@dataclass(frozen=True)
class CheckMeasurement:
    """One value to compare with a check's limit. A violated condition is True, which equals 1."""

    value: float
    message: str
    """What to report if `value` exceeds the limit."""


PASSING_MEASUREMENT = CheckMeasurement(0, "")


@dataclass(frozen=True)
class ThresholdCheck:
    """A check that passes if no value of `measurements` exceeds `limit`."""

    name: str
    """The value of `checks.name`. Messages print it after "expected that"."""
    measurements: Sequence[CheckMeasurement]
    limit: float = 0
    severity: Literal["fail", "warn"] = "fail"


def evaluate_check(check: ThresholdCheck) -> CheckResult:
    """Return the result of `check`, as a Great Expectations bound on its measurements."""
    expectation = ExpectColumnValuesToBeBetween(
        column=_VALUE_COLUMN,
        max_value=check.limit,
        description=check.name,
        severity=GX_SEVERITIES[check.severity],
    )
    values = np.array([measurement.value for measurement in check.measurements], float)
    messages = [measurement.message for measurement in check.measurements]
    rows = pa.table({_VALUE_COLUMN: values, MESSAGE_COLUMN: messages})
    (result,) = validate_batches([expectation], [rows])
    return result
