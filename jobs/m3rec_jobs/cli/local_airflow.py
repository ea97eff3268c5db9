"""Run Airflow's scheduler, DAG processor and API server (the UI) on one machine.

`airflow standalone` is not used, because it also starts log servers on every network interface.
"""

import json
import logging
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from m3rec_schemas.errors import InputError
from m3rec_schemas.game import load_game

SHUTDOWN_TIMEOUT_SECONDS = 20
POLL_INTERVAL_SECONDS = 0.5
DEFAULT_PARALLELISM = 2
"""Each task starts its own Spark, and Airflow keeps an idle worker for each parallel task slot."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LocalAirflow:
    """An Airflow instance with a DAG for each of `game_files`, and its UI at `host` and `port`."""

    game_files: list[Path]
    home_directory: Path  # AIRFLOW_HOME
    host: str
    port: int

    def run_services(self) -> None:
        """Run Airflow until SIGINT or SIGTERM. Raise `InputError` if one of its services exits."""
        self._check_prerequisites()
        self._prepare_home_directory()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            log.debug("Migrating Airflow's database")
            self._migrate_database()

            log.debug("Starting Airflow")
            services = {
                name: stack.enter_context(self._start_process(name))
                for name in ("api-server", "dag-processor")
            }
            # The scheduler starts last, because a task fails if it cannot reach the API server.
            self._monitor_services(services, until=self._is_port_open)
            services["scheduler"] = stack.enter_context(
                self._start_process("scheduler", "--skip-serve-logs")
            )

            print(f"Airflow is at {self._url}; the credentials are in {self._passwords_path}")
            print(f"To use the `airflow` command: source {self._environment_path}", flush=True)
            log.debug("Running; press Ctrl-C to stop")
            self._monitor_services(services, until=lambda: False)

    @property
    def environment(self) -> dict[str, str]:
        """The variables that configure Airflow. All others, such as its database, are inherited."""
        dags_package = find_spec("m3rec_dags")
        assert dags_package and dags_package.origin
        return {
            "AIRFLOW_HOME": str(self.home_directory),
            "AIRFLOW__CORE__DAGS_FOLDER": str(Path(dags_package.origin).parent / "dag_files"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "false",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self._passwords_path),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self._url}/execution/",
            "AIRFLOW__API__HOST": self.host,
            "AIRFLOW__API__PORT": str(self.port),
            "M3REC_GAMES": "\n".join(str(game_file.absolute()) for game_file in self.game_files),
        }

    @property
    def _client_host(self) -> str:
        """The address at which a client on this machine reaches the API server."""
        return "127.0.0.1" if self.host == "0.0.0.0" else self.host

    @property
    def _url(self) -> str:
        return f"http://{self._client_host}:{self.port}"

    @property
    def _passwords_path(self) -> Path:
        return self.home_directory / "passwords.json"

    @property
    def _environment_path(self) -> Path:
        return self.home_directory / "env"

    def _get_log_path(self, subcommand: str) -> Path:
        return self.home_directory / f"{subcommand}.log"

    def _check_prerequisites(self) -> None:
        if not find_spec("airflow"):
            raise InputError("Airflow is not installed: install m3rec with its `airflow` extra")
        # Among several game files, an invalid one gets a DAG that reports its error instead.
        if len(self.game_files) == 1:
            load_game(self.game_files[0])
        if self._is_port_open():
            raise InputError(f"port {self.port} is in use: choose another with --port")

    def _prepare_home_directory(self) -> None:
        self.home_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._passwords_path.exists():
            self._passwords_path.touch(mode=0o600)
            self._passwords_path.write_text(json.dumps({"admin": secrets.token_urlsafe(16)}))
        export_lines = (
            f"export {name}={shlex.quote(value)}\n" for name, value in self.environment.items()
        )
        self._environment_path.write_text("".join(export_lines))

    def _migrate_database(self) -> None:
        with self._start_process("db", "migrate") as process:
            if process.wait() != 0:
                self._raise_exit_error("db", process)

    @contextmanager
    def _start_process(self, subcommand: str, *arguments: str) -> Iterator[subprocess.Popen]:
        """Run `airflow subcommand arguments`, and stop its process group when the context exits."""
        defaults = {"AIRFLOW__CORE__PARALLELISM": str(DEFAULT_PARALLELISM)}
        with self._get_log_path(subcommand).open("ab") as log_file:
            process = subprocess.Popen(
                [sys.executable, "-m", "airflow", subcommand, *arguments],
                env={**defaults, **os.environ, **self.environment},
                cwd=self.home_directory,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SHUTDOWN_TIMEOUT_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _monitor_services(
        self, services: dict[str, subprocess.Popen], until: Callable[[], bool]
    ) -> None:
        """Block until `until()` is true. Raise `InputError` if one of `services` exits first."""
        while not until():
            for subcommand, process in services.items():
                if process.poll() is not None:
                    self._raise_exit_error(subcommand, process)
            time.sleep(POLL_INTERVAL_SECONDS)

    def _is_port_open(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self._client_host, self.port)) == 0

    def _raise_exit_error(self, subcommand: str, process: subprocess.Popen) -> NoReturn:
        raise InputError(
            f"`airflow {subcommand}` exited with status {process.returncode}; "
            f"see {self._get_log_path(subcommand)}"
        )
