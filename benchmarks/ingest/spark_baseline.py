"""The baseline: Spark converts JSON with a known schema to Parquet, without any validation.

Usage: python spark_baseline.py LOGS_DIRECTORY OUTPUT_DIRECTORY. It prints the conversion's seconds.
"""

import os
import sys
import time

from pyspark.sql import SparkSession

LOG_SCHEMA = """
    ts STRING, player_id STRING, event STRING, item_id STRING, friend_id STRING, category STRING,
    quantity DOUBLE, amount DOUBLE, playtime DOUBLE, level DOUBLE, event_id STRING
"""
SPARK_CONFIG = {
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}

if __name__ == "__main__":
    logs_directory, output_directory = sys.argv[1:]
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = SparkSession.builder.master("local[*]").config(map=SPARK_CONFIG).getOrCreate()
    start_time = time.perf_counter()
    events = spark.read.schema(LOG_SCHEMA).json(logs_directory)
    events.write.parquet(output_directory, mode="overwrite")
    print(time.perf_counter() - start_time)
