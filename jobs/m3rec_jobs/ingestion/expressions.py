"""Evaluate the Spark SQL expressions in the `columns` setting.

The columns that the expressions reference are staged as Parquet, one file per batch. Spark
evaluates all batches with the same schema together, and the file ingestor then joins each batch's
results to its rows. A batch's types are inferred from that batch alone, so its results never
depend on which other files are ingested in the same run.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from upath import UPath

from m3rec_jobs.ingestion.files import LogFile
from m3rec_jobs.ingestion.formats.reader import FileFormat, FileReader
from m3rec_jobs.ingestion.formats.records import FILE_CHANGED_MESSAGE, FileRejectedError, Records
from m3rec_jobs.ingestion.formats.typed_json import parse_typed_columns
from m3rec_jobs.ingestion.mapping import ColumnMapping, extract_identifiers
from m3rec_jobs.ingestion.values import parse_numbers, parse_strings
from m3rec_schemas.config.logs import LogConfig
from m3rec_schemas.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

BATCH_COLUMN = "m3rec_batch"
LINE_COLUMN = "m3rec_line"

# Spark's error conditions when the placeholder for a missing column has the wrong type.
_MISSING_COLUMN_CONDITIONS = (
    "DATATYPE_MISMATCH",
    "INVALID_EXTRACT",
    "FIELD_NOT_FOUND",
    "UNRESOLVED_COLUMN",
)
_COMMA_OR_CURRENCY_PATTERN = r"^[-+\d. ]*[,\p{Sc}][-+\d., \p{Sc}]*$"
_POINT_GROUPED_INTEGER_PATTERN = r"^-?\d{1,3}(\.\d{3})+$"


@dataclass(frozen=True)
class StagedBatch:
    """The Parquet file that holds the inputs of the expressions for one batch of records."""

    path: UPath
    schema_key: str
    """Equal for batches with the same column names and types."""


@dataclass(frozen=True)
class ExpressionEvaluator:
    """Evaluates the expressions of `config`, with intermediate files in `scratch_directory`.

    The methods are called in order: stage each file, evaluate all batches, and read the results.
    """

    config: LogConfig
    scratch_directory: UPath

    def stage_file(self, file: LogFile, segment: int) -> list[StagedBatch]:
        """Write the referenced columns of `file` as Parquet batches, named after `segment`."""
        mapping = ColumnMapping(self.config)
        reader = FileReader(file, self.config.encoding)
        batches = []
        # The file ingestor will get the same error, and record the file as rejected.
        with suppress(FileRejectedError):
            for records in reader.iter_records(mapping.requested_columns):
                columns = self._build_input_columns(file, reader.file_format, records, mapping)
                batches.append(self._write_batch(columns, segment, records))
        return batches

    def evaluate_batches(self, spark: SparkSession, batches: Iterable[StagedBatch]) -> None:
        """Evaluate the expressions on `batches` with `spark`, and write the results by batch."""
        from m3rec_jobs.ingestion.missing_fields import add_missing_fields
        from m3rec_jobs.spark.parquet import read_parquet, read_schema, write_parquet

        session = _create_lenient_session(spark, self.config.timezone)
        expressions = ColumnMapping(self.config).expressions
        paths_by_schema = defaultdict(list)
        for batch in batches:
            paths_by_schema[batch.schema_key].append(batch.path)
        for paths in paths_by_schema.values():
            staged_schema = read_schema(session, paths[0])
            schema = add_missing_fields(staged_schema, " , ".join(expressions.values()))
            rows = read_parquet(session, schema, paths)
            result_columns = [
                _compile_expression(rows, staged_schema.names, name, expression)
                for name, expression in expressions.items()
            ]
            results = rows.select(BATCH_COLUMN, LINE_COLUMN, *result_columns)
            write_parquet(results, self._results_directory, partition_by=BATCH_COLUMN, append=True)

    def read_results(self, segment: int, records: Records) -> dict[str, pa.Array]:
        """Return the expressions' values for the batch `records` of `segment`, by canonical name.

        Raises:
            FileRejectedError: The batch has different lines than when it was staged.
        """
        directory = self._results_directory / f"{BATCH_COLUMN}={_get_batch_id(segment, records)}"
        tables = []
        for path in directory.glob("*.parquet"):
            with path.open("rb") as stream:
                tables.append(pq.ParquetFile(stream).read())
        rows = pa.concat_tables(tables).sort_by(LINE_COLUMN) if tables else None
        if rows is None or not np.array_equal(rows[LINE_COLUMN], records.line_numbers):
            raise FileRejectedError(FILE_CHANGED_MESSAGE)
        return {
            name: rows[name].combine_chunks() for name in rows.column_names if name != LINE_COLUMN
        }

    @property
    def _results_directory(self) -> UPath:
        return self.scratch_directory / "results"

    def _build_input_columns(
        self, file: LogFile, file_format: FileFormat, records: Records, mapping: ColumnMapping
    ) -> dict[str, pa.Array]:
        """Return the columns of `records` that the expressions reference, typed for Spark."""
        columns = {
            name: records.columns[name] for name in mapping.identifiers if name in records.columns
        }
        if file_format == "json":
            path_columns = {
                name: values for name, values in columns.items() if file.get_path_value(name)
            }
            return path_columns | parse_typed_columns(records, mapping.identifiers)
        if file_format == "csv":
            columns = {name: parse_strings(values) for name, values in columns.items()}
            return columns | {
                name: self._normalize_numbers(file, values, records)
                for name, values in columns.items()
                if name.lower() in mapping.numeric_identifiers
            }
        return columns

    def _normalize_numbers(self, file: LogFile, values: pa.Array, records: Records) -> pa.Array:
        """Rewrite the formatted numbers among the strings `values` in a form that Spark can cast.

        Spark does not parse currency symbols, thousands separators or decimal commas.
        """
        pattern = _COMMA_OR_CURRENCY_PATTERN
        if self.config.decimal == "comma":
            pattern += f"|{_POINT_GROUPED_INTEGER_PATTERN}"
        formatted_values = pc.if_else(pc.match_substring_regex(values, pattern), values, None)
        if formatted_values.null_count == len(values):
            return values
        try:
            numbers = parse_numbers(
                formatted_values, self.config.decimal, records.is_decimal_comma_likely
            )
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
        return pc.coalesce(pc.if_else(pc.is_finite(numbers), parse_strings(numbers), None), values)

    def _write_batch(
        self, columns: dict[str, pa.Array], segment: int, records: Records
    ) -> StagedBatch:
        batch_id = _get_batch_id(segment, records)
        typed_columns = {
            name: values for name, values in columns.items() if not pa.types.is_null(values.type)
        }
        key_columns = {
            BATCH_COLUMN: pa.repeat(batch_id, len(records.line_numbers)),
            LINE_COLUMN: records.line_numbers,
        }
        rows = pa.table(typed_columns | key_columns)
        path = self.scratch_directory / "staged" / f"{batch_id}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as stream:
            pq.write_table(rows, stream, coerce_timestamps="us", allow_truncated_timestamps=True)
        return StagedBatch(path, schema_key=str(rows.schema.types) + str(rows.column_names))


def _get_batch_id(segment: int, records: Records) -> str:
    return f"{segment}-{records.line_numbers[0]}"


def _create_lenient_session(spark: SparkSession, timezone: str) -> SparkSession:
    """Return a session in which an invalid cast or array index gives null, not a failed job."""
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", "false")
    session.conf.set("spark.sql.legacy.timeParserPolicy", "CORRECTED")
    session.conf.set("spark.sql.session.timeZone", timezone)
    return session


def _compile_expression(
    rows: DataFrame, staged_names: list[str], name: str, expression: str
) -> Column:
    """Return `expression` over `rows` as a column called `name`.

    The column is null if analysis fails only because `expression` references none of
    `staged_names`, the columns that the log file really has.
    """
    from pyspark.errors import AnalysisException
    from pyspark.sql import functions as F

    try:
        # Analyzing it as a filter rejects aggregates and generators, which change the row count.
        rows.where(F.expr(expression).isNull())
        type_name = rows.select(F.expr(expression)).schema[0].dataType.typeName()
    except AnalysisException as error:
        identifiers = set(map(str.lower, extract_identifiers(expression)))
        references_staged_column = not identifiers.isdisjoint(map(str.lower, staged_names))
        is_missing_column_error = str(error.getCondition()).startswith(_MISSING_COLUMN_CONDITIONS)
        if references_staged_column or not is_missing_column_error:
            raise InputError(
                f"columns.{name}: {str(error).strip().splitlines()[0]} "
                "(if the value is a column name, quote it in `backticks`)"
            ) from None
        return F.lit(None).cast("string").alias(name)
    column = F.expr(expression)
    if type_name == "void":
        column = column.cast("string")
    return column.alias(name)
