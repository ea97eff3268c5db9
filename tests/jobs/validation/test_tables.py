from dataclasses import replace
from datetime import date

import pyarrow as pa
import pytest

from m3rec_jobs.steps import check
from m3rec_jobs.validation import tables
from m3rec_jobs.validation.tables import validate_files
from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.logs import CHECKS
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS

VALID_RECOMMENDATION = {
    "task": "buy",
    "player_id": "ann",
    "rank": 1,
    "target_id": "a",
    "score": 1.0,
    "model": "m3rec",
    "reason": "popular",
    "arm": None,
}
BOXES = Contract(
    "boxes", "", (Column("size", pa.int64(), "", required=False, between=(0, 9), severity="warn"),)
)


@pytest.fixture
def context(log_directory):
    return log_directory.start_run(date(2024, 3, 29))


def test_check_step_fails_invalid_recommendations_and_reports_rows(context, spark, monkeypatch):
    monkeypatch.setattr(tables, "MIN_SPARK_FILE_COUNT", 2)
    context.write_table(PLAYER_RECOMMENDATIONS, pa.Table.from_pylist([VALID_RECOMMENDATION]), "0")
    check.run(context)

    html_player_id = "<script>$x"
    invalid_rows = [
        VALID_RECOMMENDATION | {"player_id": html_player_id, "rank": 0, "reason": "why"},
        VALID_RECOMMENDATION | {"player_id": html_player_id, "rank": 2, "score": float("nan")},
    ]
    context.write_table(PLAYER_RECOMMENDATIONS, pa.Table.from_pylist(invalid_rows), "1")
    with pytest.raises(InputError, match=r"rank is at least 1\n +task='buy', player_id='<scr"):
        check.run(context)

    failures = [row for row in context.read_table(CHECKS).to_pylist() if row["outcome"] == "failed"]
    assert [(row["name"][:16], row["checked"], row["unexpected"]) for row in failures] == [
        ("rank is at least", 3, 1),
        ("score has a valu", 3, 1),
        ("reason is one of", 3, 1),
        ("no two rows shar", 3, 2),
    ]
    page = (context.directory / "data_docs" / "check.html").read_text()
    assert html_player_id not in page
    assert "&lt;script&gt;$x" in page
    assert page.index("default-src 'none'") < page.index("https://")


def test_validate_files_sums_batches_and_applies_column_severity(context, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BATCH_ROWS", 2)
    context.write_table(BOXES, {"size": [1, 10, None, 11, 3]})
    (result,) = validate_files(BOXES, context.list_table_files(BOXES))
    assert (result.status, result.checked_count, result.unexpected_count) == ("warned", 5, 2)
    assert result.examples == ("size=10", "size=11")


def test_validate_files_checks_key_across_whole_file(context, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BATCH_ROWS", 2)
    contract = replace(BOXES, keys=(("size",),))
    context.write_table(contract, {"size": [1, 2, 3, 1]})
    _, key_result = validate_files(contract, context.list_table_files(contract))
    assert key_result.unexpected_count == 2
