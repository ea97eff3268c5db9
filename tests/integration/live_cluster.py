"""Compare runs on a standalone Spark master and two workers with a run on embedded Spark."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pytest

from m3rec_jobs.orchestration.runner import STEPS_AFTER_INGEST
from m3rec_jobs.spark.java import find_java_home
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import load_game
from tests.support.published_tables import assert_same_tables
from tests.support.servers import (
    BIN_DIRECTORY,
    find_free_port,
    get_listening_addresses,
    kill_process_tree,
    signal_process_tree,
    simulate_small_game,
    start_process,
    wait_until,
    write_game_variant,
)

RUN_DATE = date(2024, 3, 31)
MASTER_CLASS = "org.apache.spark.deploy.master.Master"
WORKER_CLASS = "org.apache.spark.deploy.worker.Worker"
SPARK_ENVIRONMENT = os.environ | {
    "PATH": f"{BIN_DIRECTORY}:{os.environ['PATH']}",
    "JAVA_HOME": str(find_java_home()),
}


@dataclass
class SparkWorker:
    process: subprocess.Popen
    work_directory: Path

    def count_tasks(self, status, attempt=0):
        """Count the task attempts that the executor logs show as "Running" or "Finished"."""
        logs = (path.read_text() for path in self.work_directory.glob("*/*/stderr"))
        return sum(len(re.findall(rf"{status} task \d+\.{attempt} ", log)) for log in logs)

    def suspend_if_busy(self):
        """Return whether a task is running and, if so, leave the process tree suspended."""
        signal_process_tree(self.process, signal.SIGSTOP)  # so that the counts cannot change
        is_busy = self.count_tasks("Running") > self.count_tasks("Finished")
        if not is_busy:
            signal_process_tree(self.process, signal.SIGCONT)
        return is_busy


@dataclass
class StandaloneCluster:
    master_url: str
    master_process: subprocess.Popen
    workers: list[SparkWorker]


@pytest.fixture(scope="module")
def reference_file(tmp_path_factory):
    """The game file of a game that has been run on embedded Spark."""
    game_file = simulate_small_game(tmp_path_factory.mktemp("game"), RUN_DATE)
    subprocess.run(build_run_command(game_file), check=True)
    return game_file


@pytest.fixture
def cluster(tmp_path):
    port = find_free_port()
    master_url = f"spark://127.0.0.1:{port}"
    environment = SPARK_ENVIRONMENT | {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(tmp_path),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    with ExitStack() as stack:

        def start_daemon(name, class_name, arguments, ready_message):
            log_path = tmp_path / f"{name}.log"
            command = [BIN_DIRECTORY / "spark-class", class_name, "--host", "127.0.0.1"]
            command += ["--webui-port", find_free_port(), *arguments]
            process = stack.enter_context(start_process(command, log_path, env=environment))
            wait_until(lambda: ready_message in log_path.read_text(), timeout_minutes=2)
            return process

        def start_worker(name):
            work_directory = tmp_path / name
            arguments = ["--cores", 1, "--memory", "1g", "--work-dir", work_directory, master_url]
            process = start_daemon(name, WORKER_CLASS, arguments, "Successfully registered")
            return SparkWorker(process, work_directory)

        master_process = start_daemon("master", MASTER_CLASS, ["--port", port], "ALIVE")
        workers = [start_worker("first"), start_worker("second")]
        yield StandaloneCluster(master_url, master_process, workers)


def build_run_command(game_file, *step_names, launcher=(BIN_DIRECTORY / "m3rec",)):
    step_options = [f"--step={name}" for name in step_names]
    return [*launcher, "run", game_file, f"--date={RUN_DATE}", *step_options]


def test_spark_submit_publishes_same_tables_as_embedded_spark(reference_file, cluster, tmp_path):
    game_file = write_game_variant(reference_file, "submitted")
    job_script = tmp_path / "m3rec_job.py"
    job_script.write_text("from m3rec_jobs.cli import main; main()")
    spark_submit = (BIN_DIRECTORY / "spark-submit", "--master", cluster.master_url, job_script)
    subprocess.run(build_run_command(game_file, "ingest"), check=True)

    missing_interpreter = {"PYSPARK_PYTHON": "/absent/python", "PYSPARK_DRIVER_PYTHON": "python"}
    failed_process = subprocess.run(
        build_run_command(game_file, "sequences", launcher=spark_submit),
        env=SPARK_ENVIRONMENT | missing_interpreter,
        capture_output=True,
        text=True,
    )
    assert failed_process.returncode == 1
    assert "m3rec: the executors cannot run m3rec with /absent/python" in failed_process.stdout

    step_names = [step.name for step in STEPS_AFTER_INGEST]
    command = build_run_command(game_file, *step_names, launcher=spark_submit)
    subprocess.run(command, env=SPARK_ENVIRONMENT, check=True)
    assert all(worker.count_tasks("Finished") for worker in cluster.workers)
    assert_same_tables(load_game(game_file), load_game(reference_file))


def test_cluster_run_publishes_same_tables_after_worker_is_killed(
    reference_file, cluster, tmp_path
):
    game_file = write_game_variant(reference_file, "killed", spark={"master": cluster.master_url})
    warehouse = Warehouse.from_game(load_game(game_file))
    log_path = tmp_path / "driver.log"
    killed_worker, surviving_worker = cluster.workers

    with start_process(build_run_command(game_file), log_path) as driver:

        def has_groups_step_started():
            assert driver.poll() is None, log_path.read_text()
            return any(warehouse.runs_directory.glob("*/*/steps/groups.json"))

        wait_until(has_groups_step_started, timeout_minutes=10, interval_seconds=0.1)
        wait_until(
            lambda: has_groups_step_started() and killed_worker.suspend_if_busy(),
            timeout_minutes=5,
            interval_seconds=0.05,
        )
        kill_process_tree(killed_worker.process)

        processes = (
            driver,
            cluster.master_process,
            *(worker.process for worker in cluster.workers),
        )
        hosts = {host for process in processes for host, _ in get_listening_addresses(process)}
        assert hosts == {"127.0.0.1"}
        assert driver.wait() == 0, log_path.read_text()
    assert surviving_worker.count_tasks("Finished", attempt=1)
    assert_same_tables(load_game(game_file), load_game(reference_file))
