"""Builders and process control for tests that run the pipeline in other processes and servers."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from m3rec_jobs.simulator import Scenario, simulate

BIN_DIRECTORY = Path(sys.executable).parent
FAST_TRAINING_SETTINGS = {
    "m3rec": {"steps": 30, "dimensions": 16},
    "purchases": {"task": "buy", "batches": 2, "batch_trees": 5},
    "groups": {"count": 4},
}


def simulate_small_game(directory, last_day):
    """Simulate a game with two tasks and short training, and return its game file."""
    game_file = simulate(directory, Scenario(players=200, days=14, last_day=last_day))
    all_tasks = yaml.safe_load(game_file.read_text())["tasks"]
    tasks = {name: all_tasks[name] for name in ("buy", "friend")}
    return write_game_variant(game_file, "game", tasks=tasks, **FAST_TRAINING_SETTINGS)


def write_game_variant(game_file, name, **overrides):
    """Copy `game_file` to `<name>.yaml`, with the warehouse `name` and the settings `overrides`."""
    settings = yaml.safe_load(game_file.read_text()) | {"warehouse": name} | overrides
    variant_file = game_file.with_name(f"{name}.yaml")
    variant_file.write_text(yaml.safe_dump(settings, sort_keys=False))
    return variant_file


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, timeout_minutes, interval_seconds=1):
    """Call `condition` until its result is truthy, and return that result."""
    deadline = time.monotonic() + 60 * timeout_minutes
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout_minutes} minutes"
        time.sleep(interval_seconds)
    return result


def list_process_tree(process):
    """Return `process` and its descendants, or an empty list if it no longer exists."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        return [root, *root.children(recursive=True)]
    return []


def get_listening_addresses(process):
    """Return each (IP address, port) on which `process` or one of its descendants listens."""
    addresses = set()
    for member in list_process_tree(process):
        with suppress(psutil.NoSuchProcess):
            addresses |= {
                (connection.laddr.ip.removeprefix("::ffff:"), connection.laddr.port)
                for connection in member.net_connections()
                if connection.status == psutil.CONN_LISTEN
            }
    return addresses


def signal_process_tree(process, signal_number):
    for member in list_process_tree(process):
        with suppress(psutil.NoSuchProcess):
            member.send_signal(signal_number)


def kill_process_tree(process):
    signal_process_tree(process, signal.SIGKILL)
    process.wait()


@contextmanager
def start_process(command, log_path, **popen_args):
    """Run `command` with its output in `log_path`, and kill its tree when the context exits."""
    with log_path.open("w") as log_file:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log_file, stderr=log_file, **popen_args
        )
    try:
        yield process
    finally:
        if process.returncode is None:
            kill_process_tree(process)
