"""Compare `m3rec airflow` on PostgreSQL with `m3rec run`. This is too slow for `make test`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import httpx
import psutil
import pytest

from m3rec_jobs.cli.local_airflow import LocalAirflow
from m3rec_jobs.orchestration.backfill import Backfill
from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.publishing.runs import load_live_run, load_runs
from m3rec_jobs.runs.dates import resolve_run_date
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import load_game
from tests.support import stub_pipeline
from tests.support.published_tables import assert_same_tables
from tests.support.servers import (
    BIN_DIRECTORY,
    find_free_port,
    get_listening_addresses,
    simulate_small_game,
    wait_until,
    write_game_variant,
)


@pytest.fixture
def postgres_url():
    """The URL of a new PostgreSQL server, which listens only on a private Unix socket."""
    debian_paths = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb_path = max(debian_paths, default=shutil.which("initdb"))
    assert initdb_path, "install PostgreSQL's server: sudo apt-get install postgresql"
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_program(name, *arguments):
            command = [Path(initdb_path).with_name(name), "-D", f"{directory}/data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        run_program("initdb", "--username=airflow", "--auth=trust", "--encoding=UTF8")
        run_program("pg_ctl", "start", "-l", "log", "-o", f"-c listen_addresses= -k {directory}")
        yield f"postgresql+psycopg://airflow@/postgres?host={directory}"
        run_program("pg_ctl", "stop", "-m", "fast")


def authenticate_client(client, airflow_home):
    """Add a token to `client`, using the credentials that `m3rec airflow` has generated."""
    ((username, password),) = json.loads((airflow_home / "passwords.json").read_text()).items()
    response = client.post("/auth/token", json={"username": username, "password": password})
    client.headers["Authorization"] = f"Bearer {response.json()['access_token']}"


def create_backfill(dag_id, first_date, last_date, environment):
    command = [sys.executable, "-m", "airflow", "backfill", "create", "--dag-id", dag_id]
    command += ["--max-active-runs", "1"]
    command += ["--from-date", str(first_date), "--to-date", f"{last_date}T23:59"]
    subprocess.run(command, env=environment, check=True)


def test_scheduled_run_and_backfill_publish_same_tables_as_cli(tmp_path, postgres_url):
    yesterday = resolve_run_date(stub_pipeline.write_game(tmp_path))
    backfill_dates = [yesterday - timedelta(days=age) for age in (3, 2, 1)]
    reference_file = simulate_small_game(tmp_path / "game", yesterday)
    game_file = write_game_variant(reference_file, "scheduled", schedule={"at": "00:00"})
    game = load_game(game_file)
    dag_id = f"m3rec_{game.game}"
    port = find_free_port()
    airflow_home = game_file.parent / ".airflow"
    environment = os.environ | {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres_url}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def list_successful_dates(run_type):
        dag_runs = client.get(f"/api/v2/dags/{dag_id}/dagRuns").json().get("dag_runs", [])
        states = [dag_run["state"] for dag_run in dag_runs]
        assert "failed" not in states, f"see {airflow_home / 'logs'}"
        return sorted(
            dag_run["partition_key"]
            for dag_run in dag_runs
            if dag_run["run_type"] == run_type and dag_run["state"] == "success"
        )

    command = [BIN_DIRECTORY / "m3rec", "airflow", game_file, f"--port={port}"]
    server = subprocess.Popen(command, env=environment)
    try:
        wait_until(
            lambda: server.poll() is not None or get_listening_addresses(server), timeout_minutes=5
        )
        assert client.get("/api/v2/dags").status_code == 401
        authenticate_client(client, airflow_home)

        scheduled_dates = wait_until(
            lambda: list_successful_dates("scheduled"), timeout_minutes=20, interval_seconds=5
        )
        assert scheduled_dates == [str(yesterday)]
        assert get_listening_addresses(server) == {("127.0.0.1", port)}

        airflow = LocalAirflow([game_file], airflow_home, host="127.0.0.1", port=port)
        create_backfill(
            dag_id, backfill_dates[0], backfill_dates[-1], environment | airflow.environment
        )
        wait_until(
            lambda: len(list_successful_dates("backfill")) == len(backfill_dates),
            timeout_minutes=40,
            interval_seconds=5,
        )
        services = psutil.Process(server.pid).children(recursive=True)
    finally:
        server.terminate()
        assert server.wait() == 0
    _, surviving_services = psutil.wait_procs(services, timeout=30)
    assert surviving_services == []

    warehouse = Warehouse.from_game(game)
    parent_dates = [run.parent_date for run in load_runs(warehouse)]
    assert parent_dates == [None, backfill_dates[0], backfill_dates[1], None]
    assert load_live_run(warehouse).run_date == yesterday

    reference_game = load_game(reference_file)
    run_pipeline(reference_game, yesterday)
    Backfill(reference_game, backfill_dates[0], backfill_dates[-1]).run()
    assert_same_tables(game, reference_game)
