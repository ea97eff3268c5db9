"""Run the SQL and Python examples of docs/queries.md."""

from pathlib import Path

import pytest

from m3rec_jobs.query import query
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS
from tests.support.manual import ROOT, extract_code_blocks
from tests.support.published_game import TASK

QUERIES_PAGE = ROOT / "docs" / "queries.md"
SQL_EXAMPLES = extract_code_blocks(QUERIES_PAGE, "sql")
PYTHON_EXAMPLES = extract_code_blocks(QUERIES_PAGE, "python")


@pytest.mark.parametrize("sql", SQL_EXAMPLES, ids=lambda sql: " ".join(sql.split()[:4]))
def test_sql_example_returns_rows_for_a_full_run(finished_run, sql):
    assert len(query(finished_run.game, sql)) > 0


def test_list_changes_example_counts_each_type_of_change(published_game):
    (sql,) = (example for example in SQL_EXAMPLES if "unchanged" in example)
    assert query(published_game.config, sql).to_pylist() == [
        {"task": TASK, "added": 1, "dropped": 2, "moved": 3, "unchanged": 1}
    ]


def test_python_examples_read_the_live_run(finished_run, spark):
    warehouse = finished_run.game.warehouse
    namespace = {
        "warehouse": warehouse,
        "game_file": Path(warehouse).parent / "game.yaml",
        "spark": spark,
    }
    lookup_example, version_example, *tool_examples = PYTHON_EXAMPLES

    exec(lookup_example, namespace)
    assert namespace["result"]["player_id"].unique().to_pylist() == ["p7"]

    exec(version_example, namespace)
    row_counts = []
    for example in tool_examples:
        exec(example, namespace)
        result = namespace.pop("result")
        row_counts.append(result.count() if "spark" in example else len(result))
    expected_row_count = len(finished_run.read_table(PLAYER_RECOMMENDATIONS))
    assert row_counts == [expected_row_count] * 4
