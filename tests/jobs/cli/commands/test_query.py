"""The `m3rec query` command."""

import csv
import io
import json
import subprocess
import sys

from tests.support.published_game import PLAYER_LOOKUP_SQL

MIXED_TYPES_SQL = """
SELECT '007' AS id, name, 'nan'::DOUBLE AS x, -1.5 AS x, NULL AS y, [DATE '2024-03-01'] AS "=z"
FROM catalog WHERE item_id = 'b'
"""


def test_query_command_imports_no_slow_libraries(published_game):
    python = [sys.executable, "-X", "importtime", "-c", "from m3rec_jobs.cli import main; main()"]
    command = [*python, "query", published_game.game_file, PLAYER_LOOKUP_SQL]

    process = subprocess.run(command, capture_output=True, text=True)

    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert process.stdout.split()[2:] == ["b", "c"]
    assert "duckdb" in imported_modules
    assert not imported_modules & {"pyspark", "torch", "pandas", "scipy", "numba"}


def test_query_command_lists_columns_without_sql(published_game, run_cli):
    stdout, _ = run_cli("query", published_game.game_file, "--format", "json")
    expected = {
        "table": "catalog",
        "column": "name",
        "type": "text",
        "description": "The item's name.",
    }
    assert expected in json.loads(stdout)


def test_query_command_suggests_a_table_for_a_misspelled_name(published_game, run_cli):
    stdout, message = run_cli("query", published_game.game_file, "FROM metrcs")
    assert not stdout
    assert 'Did you mean "metrics"' in message


def test_query_command_escapes_formulas_in_csv(published_game, run_cli):
    stdout, _ = run_cli("query", published_game.game_file, MIXED_TYPES_SQL, "--format", "csv")
    assert list(csv.reader(io.StringIO(stdout))) == [
        ["id", "name", "x", "x", "y", "'=z"],
        ["007", "'=1+1", "nan", "-1.5", "", '["2024-03-01"]'],
    ]


def test_query_command_writes_valid_json(published_game, run_cli):
    game_file = published_game.game_file
    stdout, _ = run_cli("query", game_file, MIXED_TYPES_SQL, "--format", "json")
    assert json.loads(stdout) == [
        {"id": "007", "name": "=1+1", "x": None, "x_": -1.5, "y": None, "=z": ["2024-03-01"]}
    ]
    stdout, _ = run_cli("query", game_file, "FROM catalog LIMIT 0", "--format", "json")
    assert stdout == "[]\n"


def test_query_command_aligns_wide_characters_and_escapes_control_codes(published_game, run_cli):
    sql = "SELECT '剣' AS a, chr(27) || '[2J' AS b, 1/3 AS c"
    stdout, _ = run_cli("query", published_game.game_file, sql)
    assert stdout.splitlines() == ["a   b        c", "--  -------  ------", r"剣  \x1b[2J  0.3333"]


def test_query_command_writes_the_rows_of_every_batch(published_game, run_cli):
    stdout, _ = run_cli("query", published_game.game_file, "FROM range(25000)")
    header_line_count = 2
    assert len(stdout.splitlines()) == header_line_count + 25_000
