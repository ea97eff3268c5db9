"""Record the results of a step's checks, and stop the run if any failed."""

import logging
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.data_docs import write_data_docs
from m3rec_jobs.validation.suites import CheckResult
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.logs import CHECKS

log = logging.getLogger(__name__)


def record_check_results(
    context: RunContext,
    step: str,
    results_by_subject: Mapping[str, list[CheckResult]],
    remedy: str,
) -> None:
    """Write the CHECKS table and the Data Docs page of `step`, and log each warning.

    Args:
        context: The run that was checked.
        step: The name of the step that ran the checks.
        results_by_subject: The results, by the name of the checked table or by "logs".
        remedy: The last lines of the error message.

    Raises:
        InputError: If any check failed.
    """
    rows = []
    failure_messages = []
    for subject, results in results_by_subject.items():
        for result in results:
            rows.append(_build_checks_row(subject, result))
            if result.status == "failed":
                failure_messages.append(f"  {_format_message(subject, result)}")
            elif result.status == "warned":
                log.warning("%s", _format_message(subject, result))
    context.write_table(CHECKS, pa.Table.from_pylist(rows, CHECKS.schema), step)
    write_data_docs(context, step, results_by_subject)
    if failure_messages:
        heading = f"checks failed for {context.run_date}, so nothing was published:"
        raise InputError("\n".join([heading, *failure_messages, remedy]))


def _build_checks_row(subject: str, result: CheckResult) -> dict[str, Any]:
    return {
        "subject": subject,
        "name": result.expectation.description,
        "outcome": result.status,
        "checked": result.checked_count,
        "unexpected": result.unexpected_count,
        "detail": _format_detail(result),
    }


def _format_message(subject: str, result: CheckResult) -> str:
    message = f"{subject}: expected that {result.expectation.description}\n{_format_detail(result)}"
    return message.replace("\n", "\n    ")


def _format_detail(result: CheckResult) -> str | None:
    """Return the error or the example rows of `result`, or None if it has neither."""
    if result.error is not None:
        return f"the check could not be evaluated: {result.error}"
    lines = list(result.examples)
    omitted_count = result.unexpected_count - len(lines)
    if omitted_count > 0:
        lines.append(f"and {omitted_count:,} more")
    return "\n".join(lines) or None
