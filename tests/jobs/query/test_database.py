import pytest

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.query import query
from m3rec_jobs.query.filesystem import ReadOnlyFileSystem
from m3rec_jobs.query.tables import CONTRACTS_BY_VIEW_NAME
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS
from tests.support.published_game import ITEM_NAMES, PLAYER_LOOKUP_SQL


def query_first_column(game, sql, **parameters):
    return query(game, sql, **parameters).column(0).to_pylist()


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_query_reads_one_run_from_latest_views_and_every_date_from_others(published_game):
    config = published_game.config
    history_sql = (
        "SELECT target_id FROM Player_Recommendations WHERE player_id = $id ORDER BY run_date, rank"
    )
    assert query_first_column(published_game.game_file, PLAYER_LOOKUP_SQL) == ["b", "c"]
    assert query_first_column(config, history_sql, id="007") == ["a", "b", "b", "c"]
    assert query_first_column(config, "SELECT DISTINCT model FROM metrics") == ["ranker"]
    assert query_first_column(config, "SELECT run_id FROM runs_latest") == ["run2"]
    assert query_first_column(config, "SELECT name FROM catalog") == list(ITEM_NAMES.values())


def test_query_reads_only_live_runs_after_a_rerun_a_backfill_and_a_crash(unpublished_game):
    unpublished_game.publish_run(5, {"p": "a"}, run_id="first")
    unpublished_game.publish_run(5, {"p": "b"}, run_id="rerun")
    unpublished_game.publish_run(4, {"p": "c"}, run_id="backfill")
    # A third run of the same date crashes after it commits its first table.
    crashed_run = unpublished_game.create_run(5, {"p": "c"}, run_id="crashed")
    table = PublishedTable(crashed_run.warehouse, PLAYER_RECOMMENDATIONS)
    crashed_file = table.write_file(
        crashed_run.run_date, crashed_run.read_table(PLAYER_RECOMMENDATIONS)
    )
    table.replace_partitions({crashed_run.run_date: [crashed_file]})

    def query_run_ids(view_name):
        sql = f"SELECT DISTINCT run_id FROM {view_name} ORDER BY run_id"
        return query_first_column(unpublished_game.config, sql)

    assert query_run_ids("player_recommendations_latest") == ["rerun"]
    assert query_run_ids("player_recommendations") == ["backfill", "rerun"]
    assert query_run_ids("runs") == ["backfill", "first", "rerun"]


def test_views_have_their_contracts_columns_before_the_first_run(published_game, unpublished_game):
    for game in (published_game, unpublished_game):
        assert query_first_column(game.config, "SHOW TABLES") == sorted(CONTRACTS_BY_VIEW_NAME)
    for view_name in ("runs", "metrics_latest", "catalog", "quarantine", "log_files"):
        sql = f"SELECT (column_name, column_type) FROM (DESCRIBE {view_name})"
        expected_columns = query_first_column(published_game.config, sql)
        assert query_first_column(unpublished_game.config, sql) == expected_columns
        assert len(expected_columns) == len(CONTRACTS_BY_VIEW_NAME[view_name].columns)


@pytest.mark.parametrize(
    ("sql", "parameters", "expected_date"),
    [
        (PLAYER_LOOKUP_SQL, {}, "2024-03-02"),
        ("FROM player_recommendations WHERE run_date = $day", {"day": "2024-03-01"}, "2024-03-01"),
    ],
)
def test_query_opens_only_the_referenced_table_and_date(
    published_game, monkeypatch, sql, parameters, expected_date
):
    opened_partitions = set()
    original_open = ReadOnlyFileSystem._open

    def record_and_open(filesystem, path, *args, **kwargs):
        opened_partitions.add(filesystem._resolve_path(path).parts[-3:-1])
        return original_open(filesystem, path, *args, **kwargs)

    monkeypatch.setattr(ReadOnlyFileSystem, "_open", record_and_open)
    query(published_game.config, sql, **parameters)
    assert opened_partitions == {("player_recommendations", f"run_date={expected_date}")}


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM metrics",
        "COPY metrics TO '{directory}/copy.csv'",
        "WITH w AS (COPY metrics TO '{directory}/copy.csv') SELECT 1",
        "WITH w AS (COPY metrics TO 'published://run_date=2024-03-01/0.parquet') SELECT 1",
        "EXPLAIN ANALYZE COPY metrics TO '{directory}/copy.csv'",
        "SET enable_external_access = true",
        "ATTACH '{directory}/new.db'",
        "FROM read_text('{directory}/*.yaml')",
        "SELECT 1; SELECT 2",
        "",
    ],
)
def test_query_rejects_writes_and_reads_of_other_files(published_game, sql):
    directory = published_game.game_file.parent
    expected_files = read_all_files(directory)
    with pytest.raises(InputError):
        query(published_game.config, sql.format(directory=directory))
    assert read_all_files(directory) == expected_files
