"""Check a Spark cluster's master and executors before a run uses them.

Spark itself reports each of these failures only after a long timeout, as a Java stack trace.
"""

import logging
import socket
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from m3rec_jobs.storage.code_version import compute_code_version
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig

CONNECT_TIMEOUT_SECONDS = 10
STANDALONE_URL_PREFIX = "spark://"

log = logging.getLogger(__name__)


def is_loopback_master(master_url: str) -> bool:
    """Return whether `master_url` names a standalone cluster on the loopback interface."""
    hosts = {host for host, _ in _parse_master_addresses(master_url)}
    return hosts in ({"127.0.0.1"}, {"localhost"})


def check_master(master_url: str) -> None:
    """Raise `ConnectionError` if `master_url` is standalone and none of its addresses responds."""
    addresses = _parse_master_addresses(master_url)
    if not addresses:
        return
    for address in addresses:
        with suppress(OSError), socket.create_connection(address, CONNECT_TIMEOUT_SECONDS):
            return
    raise ConnectionError(f"cannot connect to a Spark master at {master_url}")


def check_executors(spark: SparkSession, game: GameConfig) -> None:
    """Check that the executors have the driver's code version and see the warehouse of `game`.

    If they do not, stop `spark` and raise `InputError`, or `OSError` if they cannot run m3rec.
    """
    spark_context = spark.sparkContext
    log.info("Waiting for executors from %s", spark_context.master)
    try:
        task_indices = spark_context.parallelize(range(spark_context.defaultParallelism))
        probe_results = task_indices.map(partial(_probe_executor, game)).collect()
        for code_version, has_warehouse in probe_results:
            _check_probe_result(game, code_version, has_warehouse)
    except Py4JJavaError as error:
        spark.stop()
        cause = error.java_exception.getMessage().split("\n\tat ")[0]  # without the stack trace
        raise OSError(
            f"the executors cannot run m3rec with {spark_context.pythonExec}. Install m3rec there, "
            f"or set PYSPARK_PYTHON to the executors' interpreter. Spark's error: {cause}"
        ) from None
    except InputError:
        spark.stop()
        raise


def _probe_executor(game: GameConfig, _task_index: int) -> tuple[str, bool]:
    """Return this process's code version, and whether it can access the warehouse of `game`."""
    return compute_code_version(), Warehouse.from_game(game).runs_directory.exists()


def _check_probe_result(game: GameConfig, code_version: str, has_warehouse: bool) -> None:
    driver_code_version = compute_code_version()
    if code_version != driver_code_version:
        raise InputError(
            f"an executor has m3rec {code_version}, but the driver has {driver_code_version}: "
            "install the same version on every machine"
        )
    if not has_warehouse:
        raise InputError(
            f"an executor cannot access the warehouse {game.warehouse}: mount it at that path on "
            "every machine, or keep it in an object store"
        )


def _parse_master_addresses(master_url: str) -> list[tuple[str, int]]:
    """Return each (host, port) of a standalone `master_url`. Any other URL has no addresses."""
    if not master_url.startswith(STANDALONE_URL_PREFIX):
        return []
    addresses = []
    for host_and_port in master_url.removeprefix(STANDALONE_URL_PREFIX).split(","):
        address = _parse_address(host_and_port)
        if address is None:
            raise InputError(
                f"spark.master: '{master_url}' does not have the form spark://host:7077"
            )
        addresses.append(address)
    return addresses


def _parse_address(host_and_port: str) -> tuple[str, int] | None:
    with suppress(ValueError):
        url = urlsplit(f"//{host_and_port}")
        if url.hostname and url.port:
            return url.hostname, url.port
    return None
