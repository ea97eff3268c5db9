"""Parse and run the DAG with Airflow itself, in a subprocess."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest

from m3rec_jobs.cli.local_airflow import LocalAirflow
from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.steps import STEPS
from m3rec_schemas.game import load_game
from m3rec_schemas.tables.published import PUBLISHED
from tests.support import stub_pipeline
from tests.support.published_tables import assert_same_tables
from tests.support.servers import find_free_port, simulate_small_game, write_game_variant

# Each script prints its result as JSON after this prefix, among Airflow's own output.
RESULT_PREFIX = "RESULT "

PARSE_SCRIPT = """
import json
import sys

from airflow.dag_processing.dagbag import DagBag

dag_bag = DagBag()
upstream_task_ids = {
    dag_id: {task.task_id: list(task.upstream_task_ids) for task in dag.tasks}
    for dag_id, dag in dag_bag.dags.items()
}
result = {
    "upstream_task_ids": upstream_task_ids,
    "import_errors": dag_bag.import_errors,
    "imported_modules": list(sys.modules),
}
print("RESULT", json.dumps(result))
"""

RUN_SCRIPT = """
import json
import sys
from datetime import timedelta

from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import get_current_context

from m3rec_jobs.spark import session

dag_id, *run_dates = sys.argv[1:]
dag = DagBag().dags[dag_id]
result = {"dag_runs": [], "errors": [], "spark_task_ids": []}
original_get_session = session.get_session


def record_session_use(*args, **kwargs):
    result["spark_task_ids"].append(get_current_context()["task"].task_id)
    return original_get_session(*args, **kwargs)


def record_error(context):
    result["errors"].append(str(context["exception"]))


session.get_session = record_session_use
for task in dag.tasks:
    task.retry_delay = timedelta(0)
    task.on_failure_callback = [record_error]
for run_date in run_dates:
    dag_run = dag.test(logical_date=None, run_conf={"date": run_date})
    task_results = {
        instance.task_id: {"state": instance.state, "try_number": instance.try_number}
        for instance in dag_run.get_task_instances()
    }
    result["dag_runs"].append(task_results)
print("RESULT", json.dumps(result))
"""

TASK_IDS_WITHOUT_SPARK = {
    "wait_for_logs",
    "ingest",
    "train_m3rec",
    "experiments",
    "check",
    "publish",
    "report",
}


@pytest.fixture(scope="module")
def airflow_home(tmp_path_factory):
    directory = tmp_path_factory.mktemp("airflow")
    run_python(directory, [], "-m", "airflow", "db", "migrate")
    return directory


def run_python(airflow_home, game_files, *arguments):
    """Run Python with `arguments` in the environment of `m3rec airflow`, and return its stdout."""
    airflow = LocalAirflow(game_files, airflow_home, host="127.0.0.1", port=find_free_port())
    environment = os.environ | airflow.environment
    environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = f"sqlite:///{airflow_home}/airflow.db"
    process = subprocess.run(
        [sys.executable, *arguments],
        env=environment,
        cwd=airflow_home,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout[-4000:] + process.stderr[-4000:]
    return process.stdout


def parse_result(output):
    line = next(line for line in reversed(output.splitlines()) if line.startswith(RESULT_PREFIX))
    return json.loads(line.removeprefix(RESULT_PREFIX))


def test_dag_parsing_isolates_invalid_game_files_and_imports_no_large_libraries(
    airflow_home, tmp_path
):
    game = stub_pipeline.write_game(tmp_path)
    game_file = tmp_path / "game.yaml"
    malformed_file = tmp_path / "malformed.yaml"
    malformed_file.write_text("game: [")
    invalid_files = [
        malformed_file,
        write_game_variant(game_file, "duplicate_name"),
        write_game_variant(game_file, "unknown_protocol", game="other", warehouse="s4://bucket"),
    ]

    result = parse_result(run_python(airflow_home, [game_file, *invalid_files], "-c", PARSE_SCRIPT))

    assert not result["import_errors"]
    upstream_task_ids = result["upstream_task_ids"].pop(f"m3rec_{game.game}")
    assert set(upstream_task_ids) == {"wait_for_logs", *(step.name for step in STEPS)}
    assert all(set(step.dependencies) <= set(upstream_task_ids[step.name]) for step in STEPS)
    error_dags = list(result["upstream_task_ids"].values())
    assert error_dags == [{"read_game_file": []}] * len(invalid_files)
    large_libraries = {"pyspark", "torch", "numba", "great_expectations"}
    assert not large_libraries & set(result["imported_modules"])


def test_dag_publishes_same_tables_as_run_pipeline_and_rejects_unfinished_day(
    airflow_home, tmp_path, spark
):
    run_date = "2024-03-30"
    future_date = "2999-01-01"
    reference_file = simulate_small_game(tmp_path, last_day=date(2024, 3, 31))
    reference_game = load_game(reference_file)
    run_pipeline(reference_game, run_date)
    game_file = write_game_variant(reference_file, "by_airflow")
    game = load_game(game_file)

    arguments = (f"m3rec_{game.game}", run_date, future_date)
    output = run_python(airflow_home, [game_file], "-c", RUN_SCRIPT, *arguments)
    result = parse_result(output)
    successful_run, rejected_run = result["dag_runs"]

    assert {task["state"] for task in successful_run.values()} == {"success"}, output[-4000:]
    assert_same_tables(game, reference_game)
    assert set(result["spark_task_ids"]) == set(successful_run) - TASK_IDS_WITHOUT_SPARK
    with closing(sqlite3.connect(airflow_home / "airflow.db")) as database:
        partition_keys = database.execute("SELECT partition_key FROM asset_event").fetchall()
    assert partition_keys == [(run_date,)] * (len(PUBLISHED) + 1)  # one more for `runs`

    assert rejected_run["wait_for_logs"] == {"state": "failed", "try_number": 1}
    (error,) = result["errors"]
    assert "has not ended" in error
