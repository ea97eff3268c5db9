"""Start the Spark session: embedded, on a cluster, or inside `spark-submit`."""

import os
import sys
import warnings
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from m3rec_jobs.spark.cluster import check_executors, check_master, is_loopback_master
from m3rec_jobs.spark.java import find_java_home
from m3rec_schemas.game import GameConfig

LOOPBACK_ADDRESS = "127.0.0.1"
SHUFFLE_PARTITIONS_PER_CORE = 8
THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
"""The prefixes of the `*_NUM_THREADS` environment variables."""

DRIVER_HEAP_OPTIONS = "-XX:+UseParallelGC -XX:InitialRAMPercentage=4"
JAVA_OPTIONS = (
    # JIT-compile only the hottest code. With the default thresholds, the JVM of a small run spends
    # as much time compiling Spark's planner as executing it.
    "-XX:Tier3InvocationThreshold=1000 "
    "-XX:Tier3MinInvocationThreshold=500 "
    "-XX:Tier3CompileThreshold=6000 "
    "-XX:Tier4InvocationThreshold=200000 "
    "-XX:Tier4MinInvocationThreshold=20000 "
    "-XX:Tier4CompileThreshold=400000 "
    "-XX:Tier4BackEdgeThreshold=600000 "
    "-Duser.language=en -Duser.country=US -Duser.timezone=UTC"
)
COMMON_PROPERTIES = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.defaultJavaOptions": f"{DRIVER_HEAP_OPTIONS} {JAVA_OPTIONS}",
    "spark.executor.defaultJavaOptions": JAVA_OPTIONS,
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # Allows Spark to coalesce the partitions of a small cached table.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    # Two concurrent attempts of one task would write the same file.
    "spark.speculation": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.python.daemon.module": "m3rec_jobs.spark.worker",
    # Isolation sends every lookup of a generated class through the driver's file server.
    "spark.sql.artifact.isolation.enabled": "false",
    # Above this number of paths, Spark starts a task per path only to list it.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    # The default file system writes a checksum file beside each output file.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    # Spark already runs one Python worker per core.
    **{f"spark.executorEnv.{library}_NUM_THREADS": "1" for library in THREADED_LIBRARIES},
}
LOOPBACK_PROPERTIES = {
    "spark.driver.host": LOOPBACK_ADDRESS,
    "spark.driver.bindAddress": LOOPBACK_ADDRESS,
}


def get_session(game: GameConfig, log_path: Path) -> SparkSession:
    """Return the process's Spark session, starting it from the config `game` if there is none.

    The output of the session's JVM and Python workers is appended to the file `log_path`.
    """
    return SparkSession.getActiveSession() or _start_session(game, log_path)


def _start_session(game: GameConfig, log_path: Path) -> SparkSession:
    # m3rec exchanges rows with Spark as Arrow, never as pandas DataFrames.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")

    user_properties = (
        {"spark.master": game.spark.master} | game.spark.config | _read_submitted_properties()
    )
    master_url = user_properties["spark.master"]
    is_embedded = master_url.startswith("local")
    default_properties = (
        COMMON_PROPERTIES
        | _compute_resource_properties(is_embedded)
        | {"spark.app.name": f"m3rec {game.game}"}
    )
    if is_embedded or is_loopback_master(master_url):
        default_properties |= LOOPBACK_PROPERTIES
        os.environ["SPARK_LOCAL_IP"] = LOOPBACK_ADDRESS
    if is_embedded or "PYSPARK_PYTHON" not in os.environ:
        os.environ["PYSPARK_PYTHON"] = user_properties.get("spark.pyspark.python", sys.executable)
    os.environ["JAVA_HOME"] = str(find_java_home())

    check_master(master_url)
    spark = _launch_spark(default_properties | user_properties, log_path)
    if not is_embedded:
        check_executors(spark, game)
    return spark


def _launch_spark(properties: dict[str, str], log_path: Path) -> SparkSession:
    spark_conf = SparkConf().setAll(list(properties.items()))
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("ab") as log_file:
        gateway = launch_gateway(spark_conf, {"stdout": log_file, "stderr": log_file})
    return SparkSession(SparkContext(conf=spark_conf, gateway=gateway))


def _read_submitted_properties() -> dict[str, str]:
    """Return the properties that were passed to `spark-submit`, if it started this process."""
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        return {}
    properties = dict(SparkConf(_jvm=launch_gateway().jvm).getAll())
    # `spark-submit` reports this default without `--master`. It must not override the game file.
    if properties.get("spark.master") == "local[*]":
        del properties["spark.master"]
    return properties


def _compute_resource_properties(is_embedded: bool) -> dict[str, str]:
    """Return the properties that depend on this machine's cores and memory."""
    core_count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    total_memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**30
    # The JVM gets 1 GB per core but at most a third of the memory. The rest is for Python.
    max_heap_gb = max(total_memory_gb // 3, 1)
    heap_gb = min(max(core_count, 2), max_heap_gb)
    properties = {"spark.driver.memory": f"{heap_gb}g"}
    if is_embedded:
        properties["spark.sql.shuffle.partitions"] = str(SHUFFLE_PARTITIONS_PER_CORE * core_count)
        properties["spark.shuffle.sort.bypassMergeThreshold"] = "1"
    return properties
