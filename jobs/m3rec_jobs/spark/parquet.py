"""Read and write Parquet files as Spark DataFrames.

The JVM opens local files itself. Files in an object store are read and written by the executors'
Python workers, so only the warehouse's file system layer needs configuration, and Spark needs no
extra jars.
"""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType
from upath import UPath

from m3rec_jobs.storage.files import is_local_path, remove_directory
from m3rec_jobs.storage.warehouse import ROW_GROUP_ROWS
from m3rec_schemas.contract import Contract

READ_TASKS_PER_CORE = 2


def read_schema(spark: SparkSession, file: UPath) -> StructType:
    """Return the Spark schema of the Parquet `file`."""
    if is_local_path(file):
        return spark.read.parquet(_escape_glob(file)).schema
    with file.open("rb") as stream:
        return from_arrow_schema(pq.read_schema(stream), prefer_timestamp_ntz=True)


def read_parquet(
    spark: SparkSession, table: Contract | StructType, files: Iterable[UPath]
) -> DataFrame:
    """Read `files` with the schema of `table`. A column or field that a file lacks is null."""
    schema = from_arrow_schema(table.schema) if isinstance(table, Contract) else table
    paths = list(files)
    if all(map(is_local_path, paths)):
        return spark.read.schema(schema).parquet(*map(_escape_glob, paths))

    task_count = min(len(paths), READ_TASKS_PER_CORE * spark.sparkContext.defaultParallelism)
    # Spark cannot estimate the size of an RDD. It would broadcast a DataFrame that derives from a
    # short list, however large the files are.
    index_rdd = spark.sparkContext.parallelize(
        [(index,) for index in range(len(paths))], task_count
    )
    path_indices = spark.createDataFrame(index_rdd, "path_index long")
    read_objects = partial(_read_objects, paths, to_arrow_schema(schema, timezone="UTC"))
    return path_indices.mapInArrow(read_objects, schema)


def write_parquet(
    rows: DataFrame, directory: UPath, partition_by: str | None = None, append: bool = False
) -> None:
    """Write one file to `directory` for each partition of `rows`, preserving its row order.

    With `partition_by`, a column name, the rows of each value go to the subdirectory
    `<column>=<value>`. Existing files are removed unless `append` is true.
    """
    if is_local_path(directory):
        writer = rows.write.option("parquet.block.row.count.limit", ROW_GROUP_ROWS)
        writer.parquet(
            str(directory), mode="append" if append else "overwrite", partitionBy=partition_by
        )
        return
    if not append:
        remove_directory(directory)
    write_objects = partial(_write_objects, directory, partition_by, uuid.uuid4().hex)
    rows.mapInArrow(write_objects, "unused int").collect()


def _escape_glob(path: UPath) -> str:
    """Escape the wildcards in `path`, because Spark interprets every path as a glob pattern."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", str(path))


def _read_objects(
    paths: list[UPath], schema: pa.Schema, index_batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Yield the rows of the `paths` that `index_batches` selects, cast to `schema`."""
    for index_batch in index_batches:
        for path_index in index_batch["path_index"].to_pylist():
            with paths[path_index].open("rb") as stream:
                for batch in pq.ParquetFile(stream).iter_batches():
                    rows = batch.to_struct_array().cast(pa.struct(schema))
                    yield pa.RecordBatch.from_struct_array(rows)


def _write_objects(
    directory: UPath, partition_column: str | None, job_id: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Write the `batches` of one Spark task, and return no rows.

    The file name depends only on `job_id` and the partition, so a retry overwrites its own files.
    """
    task_context = TaskContext.get()
    assert task_context
    file_name = f"part-{task_context.partitionId():05}-{job_id}.parquet"
    with ExitStack() as stack:

        @cache
        def open_writer(output_directory: UPath, schema: pa.Schema) -> pq.ParquetWriter:
            stream = stack.enter_context((output_directory / file_name).open("wb"))
            return stack.enter_context(pq.ParquetWriter(stream, schema))

        for batch in batches:
            for output_directory, rows in _partition_batch(directory, partition_column, batch):
                open_writer(output_directory, rows.schema).write_batch(rows)
    return iter(())


def _partition_batch(
    directory: UPath, partition_column: str | None, batch: pa.RecordBatch
) -> Iterator[tuple[UPath, pa.RecordBatch]]:
    """Yield the output directory and the rows of `batch` for each value of `partition_column`."""
    if partition_column is None:
        yield directory, batch
        return
    for value in batch[partition_column].unique():
        rows = batch.filter(pc.equal(batch[partition_column], value))
        yield directory / f"{partition_column}={value}", rows.drop_columns(partition_column)
