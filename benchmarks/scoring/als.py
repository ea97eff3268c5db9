"""Print the lists per second of MLlib's ALS, in a separate JVM with Spark's default settings.

Usage: `python als.py DIRECTORY REPETITION_COUNT`, where DIRECTORY holds a simulated game.
"""

import os
import sys
import time

from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import SparkSession


def start_session() -> SparkSession:
    """Return a local session on all cores."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    return (
        SparkSession.builder.master("local[*]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.memory", "4g")
        .config("spark.sql.shuffle.partitions", 2 * (os.cpu_count() or 1))
        .getOrCreate()
    )


def main(directory: str, repetition_count: int) -> None:
    """Time loading the model, scoring and writing the lists, and print the best throughput."""
    spark = start_session()
    downloads = (
        spark.read.parquet(f"{directory}/logs/*")
        .where("event = 'download'")
        .selectExpr("int(substr(player_id, 2)) user", "int(substr(item_id, 2)) item", "1 rating")
    )
    # Scoring time does not depend on the factors' values, so the model trains for 0 iterations.
    ALS(rank=128, maxIter=0, implicitPrefs=True).fit(downloads).save(f"{directory}/als")
    durations_seconds = []
    for _ in range(repetition_count):
        start_time = time.perf_counter()
        lists = ALSModel.load(f"{directory}/als").recommendForAllUsers(10)
        lists.write.parquet(f"{directory}/lists", mode="overwrite")
        durations_seconds.append(time.perf_counter() - start_time)
    print(spark.read.parquet(f"{directory}/lists").count() / min(durations_seconds))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
