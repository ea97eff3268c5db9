"""Compare runs whose logs and warehouse are on a local S3 server with the same runs on disk."""

import io
import os
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession
from pyspark.sql.types import StructType
from typer.testing import CliRunner
from upath import UPath

from m3rec_jobs.cli import app
from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.publishing.runs import load_live_run
from m3rec_jobs.query import query
from m3rec_jobs.spark.parquet import read_parquet, read_schema, write_parquet
from m3rec_jobs.steps import publish
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import load_game
from tests.support import stub_pipeline
from tests.support.published_tables import assert_same_tables, find_files_containing
from tests.support.servers import (
    BIN_DIRECTORY,
    find_free_port,
    get_listening_addresses,
    simulate_small_game,
    start_process,
    wait_until,
    write_game_variant,
)

RUN_DATE = date(2024, 3, 30)
NEXT_RUN_DATE = RUN_DATE + timedelta(days=1)
BUCKET_URI = "s3://studio"


@pytest.fixture(scope="session", autouse=True)
def bucket(tmp_path_factory):
    """A bucket on a new Moto server, which is the only S3 endpoint in the environment."""
    assert not SparkSession.getActiveSession(), (
        "run this file alone: Spark must start after the AWS_* variables are set"
    )
    port = find_free_port()
    directory = tmp_path_factory.mktemp("s3")
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "TMPDIR": str(directory),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        patch.setattr("tempfile.tempdir", None)  # so that `tempfile` rereads TMPDIR
        command = [BIN_DIRECTORY / "moto_server", "--host", "127.0.0.1", "--port", port]
        with start_process(command, directory / "server.log") as server:
            wait_until(lambda: get_listening_addresses(server), timeout_minutes=2)
            UPath(BUCKET_URI).mkdir(parents=True)
            yield UPath(BUCKET_URI, use_listings_cache=False)


def write_and_read_parquet(spark, directory):
    """Copy a file in `directory` through Spark, and return its schema and one partition's rows."""
    rows = pa.table({"key": ["a", "b", "a"], "user": [{"id": 1}, None, {"id": 3}]})
    buffer = io.BytesIO()
    pq.write_table(rows, buffer)
    input_path = directory / "in.parquet"
    input_path.write_bytes(buffer.getvalue())

    # The file lacks `user.name` and `absent`.
    schema = StructType.fromDDL("key string, user struct<name: string, id: long>, absent double")
    input_rows = read_parquet(spark, schema, [input_path])
    for append in (False, False, True):
        write_parquet(input_rows, directory / "out", partition_by="key", append=append)
    output_rows = read_parquet(spark, schema, (directory / "out" / "key=a").glob("*.parquet"))
    return read_schema(spark, input_path), sorted(map(str, output_rows.collect()))


def upload_game(game_file, bucket):
    """Copy the logs and catalog of `game_file` to `bucket`, and return a game file for them."""
    directory = game_file.parent
    for path in [*directory.glob("logs/*/*"), directory / "items.csv"]:
        (bucket / str(path.relative_to(directory))).write_bytes(path.read_bytes())
    return write_game_variant(
        game_file,
        "remote",
        logs=str(bucket / "logs"),
        catalog=str(bucket / "items.csv"),
        warehouse=str(bucket / "warehouse"),
        columns={"event": "lower(event)"},  # an expression makes ingestion use Spark
    )


def invoke_command(command, game_file, *arguments):
    result = CliRunner().invoke(app, [command, str(game_file), *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def query_scalar(game, sql):
    return query(game, sql)[0][0].as_py()


def test_warehouse_create_reports_missing_bucket_without_creating_it(tmp_path):
    uri = "s3://missing-bucket/game"
    game = stub_pipeline.write_game(tmp_path).model_copy(update={"warehouse": uri})
    with pytest.raises(OSError, match=f"cannot write to the warehouse {uri}"):
        Warehouse.get_or_create(game)
    assert not UPath("s3://missing-bucket").exists()


def test_parquet_io_on_s3_matches_local_files(bucket, spark, tmp_path):
    expected_schema, expected_rows = write_and_read_parquet(spark, UPath(tmp_path))
    schema, rows = write_and_read_parquet(spark, bucket / "spark")
    assert schema == expected_schema
    assert rows == expected_rows
    assert len(expected_rows) == 4


def test_run_query_rollback_and_forget_work_on_s3(bucket, tmp_path, monkeypatch):
    local_file = simulate_small_game(tmp_path, NEXT_RUN_DATE)
    local_game = load_game(local_file)
    game_file = upload_game(local_file, bucket)
    game = load_game(game_file)

    run_pipeline(local_game, RUN_DATE)
    with monkeypatch.context() as patch:
        patch.setattr(publish, "MAX_DRIVER_ROWS", 0)  # so that Spark sorts the tables
        first_run = run_pipeline(game, RUN_DATE)
    assert_same_tables(game, local_game)

    invoke_command("run", game_file, "--date", str(NEXT_RUN_DATE))
    assert load_live_run(Warehouse.from_game(game)).parent_run_id == first_run.run_id
    invoke_command("rollback", game_file)
    assert f"Live: {RUN_DATE}, run {first_run.run_id}" in invoke_command("status", game_file)

    recommended_player_sql = """
        SELECT max(target_id) FROM player_recommendations
        WHERE task = 'friend' AND length(target_id) = 4
    """
    player_id = query_scalar(game, recommended_player_sql)
    assert find_files_containing(game, player_id)
    invoke_command("forget", game_file, player_id)
    assert find_files_containing(game, player_id) == []

    count_sql = "SELECT count(*) FROM player_groups"
    csv_output = invoke_command("query", game_file, count_sql, "--format=csv")
    assert int(csv_output.split()[1]) == query_scalar(local_game, count_sql) - 1
