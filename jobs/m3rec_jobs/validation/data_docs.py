"""Render check results as Great Expectations Data Docs, one HTML page per step."""

from collections.abc import Mapping
from html import escape

from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult
from great_expectations.core.run_identifier import RunIdentifier
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.suites import CheckResult

# The default page loads scripts and styles from several sites, and sends analytics to one. This
# policy blocks those requests, and the inline style replaces the blocked style sheets.
_OFFLINE_HEAD_HTML = """<head>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 70em }
nav, footer, .modal, .col-md-2, .collapse, a[data-toggle], .d-none, img { display: none !important }
table { border-collapse: collapse } th, td { padding: .3em .8em; text-align: left }
td { border-top: 1px solid #ddd } .text-danger, .alert-danger { color: #b00020 }
</style>"""


def write_data_docs(
    context: RunContext, step: str, results_by_subject: Mapping[str, list[CheckResult]]
) -> None:
    """Write `results_by_subject` to `data_docs/<step>.html` in the run directory of `context`."""
    suite_result = _build_suite_result(context.run_id, step, results_by_subject)
    page = DefaultJinjaPageView().render(ValidationResultsPageRenderer().render(suite_result))
    path = context.directory / "data_docs" / f"{step}.html"
    path.parent.mkdir(exist_ok=True)
    path.write_text(page.replace("<head>", _OFFLINE_HEAD_HTML, 1), encoding="utf-8")


def _build_suite_result(
    run_id: str, step: str, results_by_subject: Mapping[str, list[CheckResult]]
) -> ExpectationSuiteValidationResult:
    gx_results = []
    statuses = []
    for subject, results in results_by_subject.items():
        gx_results += [_to_gx_result(subject, result) for result in results]
        statuses += [result.status for result in results]
    passed_count = statuses.count("passed")
    return ExpectationSuiteValidationResult(
        success="failed" not in statuses,
        results=gx_results,
        suite_name=step,
        statistics={
            "evaluated_expectations": len(statuses),
            "successful_expectations": passed_count,
            "unsuccessful_expectations": len(statuses) - passed_count,
            "success_percent": 100 * passed_count / max(len(statuses), 1),
        },
        meta={
            "run_id": RunIdentifier(escape(run_id)),
            "batch_spec": {},
            "expectation_suite_name": step,
        },
    )


def _to_gx_result(subject: str, result: CheckResult) -> ExpectationValidationResult:
    """Convert `result` and HTML-escape its text, because the page's templates escape nothing."""
    config = result.expectation.configuration
    config.description = escape(f"{subject}: {config.description} ({result.status})")
    return ExpectationValidationResult(
        success=result.status == "passed",
        expectation_config=config,
        result={
            "element_count": result.checked_count,
            "unexpected_count": result.unexpected_count,
            "unexpected_percent": 100 * result.unexpected_count / max(result.checked_count, 1),
            "partial_unexpected_list": [escape(example) for example in result.examples],
        },
        exception_info={
            "raised_exception": result.error is not None,
            "exception_message": escape(result.error or ""),
            "exception_traceback": "",
        },
    )
