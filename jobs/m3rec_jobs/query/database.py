"""An in-memory DuckDB database with views of the warehouse's tables, and no other file access."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import duckdb
import pyarrow as pa
from duckdb import StatementType
from upath import UPath

from m3rec_jobs.query.filesystem import READ_ONLY_MESSAGE, ReadOnlyFileSystem
from m3rec_jobs.query.snapshot import WarehouseSnapshot
from m3rec_jobs.query.tables import CONTRACTS_BY_VIEW_NAME, LATEST_SUFFIX, PARTITIONED_CONTRACTS
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.logs import LOG_FILES
from m3rec_schemas.tables.published import RUNS

# Checking the statement type only produces a clear error message. ReadOnlyFileSystem is what
# prevents writes.
_READ_STATEMENT_TYPES = (
    StatementType.SELECT,
    StatementType.EXPLAIN,
    StatementType.MULTI,  # DuckDB's type for PIVOT
    StatementType.PRAGMA,
)
_BATCH_ROW_COUNT = 10_000


class Database:
    """A context manager that runs read-only SQL over a snapshot of the warehouse of `game`.

    A view is created when a query first references it, so unused tables are never opened.
    """

    def __init__(self, game: GameConfig) -> None:
        self.snapshot = WarehouseSnapshot(game)
        self._filesystem = ReadOnlyFileSystem()
        self._created_view_names: set[str] = set()
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        spill_directory = self._exit_stack.enter_context(
            tempfile.TemporaryDirectory(prefix="m3rec-")
        )
        self.connection = self._exit_stack.enter_context(
            duckdb.connect(
                config={"temp_directory": spill_directory, "autoload_known_extensions": False}
            )
        )
        self.connection.register_filesystem(self._filesystem)
        self.connection.execute(f"""
            SET TimeZone = 'UTC';
            SET enable_progress_bar = false;
            SET allowed_directories = ['{self._filesystem.protocol}://'];
            SET enable_external_access = false;
            SET lock_configuration = true
        """)
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def fetch_arrow(self, sql: str, **parameters: object) -> pa.Table:
        """Run `sql` with its `$name` `parameters`, and return the whole result.

        Raises InputError unless `sql` is one valid read-only statement.
        """
        with _translate_duckdb_errors():
            self._prepare_statement(sql)
            return self.connection.sql(sql, params=parameters or None).to_arrow_table()

    def fetch_rows(
        self, sql: str, **parameters: object
    ) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        """Run `sql` with its `$name` `parameters`. Return the column names, and a stream of rows.

        Raises InputError unless `sql` is one valid read-only statement.
        """
        with _translate_duckdb_errors():
            self._prepare_statement(sql)
            cursor = self.connection.execute(sql, parameters or None)
            # Fetching the first batch now raises most errors before the caller prints anything.
            first_batch = cursor.fetchmany(_BATCH_ROW_COUNT)
        column_names = [column[0] for column in cursor.description]
        return column_names, self._iter_rows(first_batch)

    def _iter_rows(self, first_batch: list[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        batch = first_batch
        with _translate_duckdb_errors():
            while batch:
                yield from batch
                batch = self.connection.fetchmany(_BATCH_ROW_COUNT)

    def _prepare_statement(self, sql: str) -> None:
        """Check that `sql` is one read-only statement, and create the views that it references."""
        statements = self.connection.extract_statements(sql)
        if len(statements) != 1:
            raise InputError(f"expected one SQL statement, got {len(statements)}")
        if statements[0].type not in _READ_STATEMENT_TYPES:
            raise InputError(READ_ONLY_MESSAGE)
        for view_name in _find_required_views(sql) - self._created_view_names:
            self._create_view(view_name)
            self._created_view_names.add(view_name)

    def _create_view(self, view_name: str) -> None:
        contract = CONTRACTS_BY_VIEW_NAME[view_name]
        if contract == LOG_FILES:
            # Imported here to keep it out of the startup time of other queries.
            from m3rec_jobs.event_store.views import read_log_files_table

            self.connection.register(view_name, read_log_files_table(self.snapshot.warehouse))
        elif files := self.snapshot.list_view_files(view_name):
            self._create_parquet_view(view_name, files)
        else:
            self.connection.register(view_name, contract.schema.empty_table())

    def _create_parquet_view(self, view_name: str, files: list[UPath]) -> None:
        contract = CONTRACTS_BY_VIEW_NAME[view_name]
        is_partitioned = contract in PARTITIONED_CONTRACTS
        # A partitioned file keeps its `run_date=` directory, which DuckDB uses to prune dates.
        urls = [
            self._filesystem.register_file(file, file.parent.name if is_partitioned else view_name)
            for file in files
        ]
        select_list = ", ".join(f'"{column_name}"' for column_name in contract.schema.names)
        where_clause = ""
        if view_name == RUNS.name + LATEST_SUFFIX and self.snapshot.latest_run is not None:
            where_clause = f"WHERE run_id = {_quote_literal(self.snapshot.latest_run.run_id)}"
        self.connection.execute(
            f"CREATE VIEW {view_name} AS SELECT {select_list} "
            f"FROM read_parquet({urls}, hive_partitioning = {is_partitioned}) {where_clause}"
        )


def _find_required_views(sql: str) -> set[str]:
    """Return the view names that occur as words in `sql`, or all view names if none does.

    SHOW TABLES needs every view, and so does DuckDB's suggestion for a misspelled name.
    """
    referenced_names = CONTRACTS_BY_VIEW_NAME.keys() & re.findall(r"\w+", sql.lower())
    return referenced_names or set(CONTRACTS_BY_VIEW_NAME)


def _quote_literal(value: str) -> str:
    return str(duckdb.ConstantExpression(value))


@contextmanager
def _translate_duckdb_errors() -> Iterator[None]:
    """Re-raise any DuckDB error as an InputError."""
    try:
        yield
    except duckdb.Error as error:
        if READ_ONLY_MESSAGE in str(error):
            raise InputError(READ_ONLY_MESSAGE) from None
        raise InputError(str(error)) from None
