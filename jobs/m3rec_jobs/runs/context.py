"""The context of one run, and the run directory through which its steps exchange data."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.days import to_day
from m3rec_schemas.game import GameConfig

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class RunContext:
    """One run of the pipeline. It reads only the events of game days up to `run_date` inclusive."""

    game: GameConfig
    run_date: date
    run_id: str
    parent: RunContext | None = None
    """The earlier run from whose models this run may warm-start."""
    retrain: bool = True
    """Whether to fine-tune the parent run's models. If false, they are reused unchanged."""
    previous: RunContext | None = None
    """The run whose group ids this run keeps, even when it trains from scratch."""

    @property
    def run_day(self) -> int:
        """`run_date` in days since 1970-01-01."""
        return to_day(self.run_date)

    @property
    def warehouse(self) -> Warehouse:
        """The game's warehouse."""
        return Warehouse(UPath(self.game.warehouse))

    @property
    def directory(self) -> UPath:
        """The run directory, which holds the journal, the models and the intermediate tables."""
        return self.warehouse.runs_directory / str(self.run_date) / self.run_id

    @property
    def spark(self) -> SparkSession:
        """The process's Spark session, which is started on first use."""
        from m3rec_jobs.spark.session import get_session

        return get_session(self.game, self.warehouse.spark_log_path)

    def get_table_directory(self, contract: Contract) -> UPath:
        """Return the directory of this run's table `contract`."""
        return self.directory / "tables" / contract.name

    def create_model_directory(self, name: str) -> UPath:
        """Return the directory of this run's model `name`, and create it if it is missing."""
        directory = self.directory / "models" / name
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    def list_table_files(self, contract: Contract) -> list[UPath]:
        """Return the Parquet files of this run's table `contract`, sorted by path."""
        return sorted(self.get_table_directory(contract).glob("**/*.parquet"))

    def write_table(
        self, contract: Contract, rows: pa.Table | dict | list[dict], part: str = "all"
    ) -> None:
        """Write `rows` as the file `<part>.parquet` of the table `contract`, replacing that file.

        `rows` is an Arrow table, a dict of columns or a list of row dicts. It omits `run_date` and
        `run_id`, which are added if the contract has them.
        """
        column_names = contract.schema.names
        run_columns = {"run_date": self.run_date, "run_id": self.run_id}
        if isinstance(rows, list):
            rows = {
                name: [row[name] for row in rows]
                for name in column_names
                if name not in run_columns
            }
        table = pa.table(rows)
        for name, value in run_columns.items():
            if name in column_names:
                table = table.append_column(name, pa.repeat(value, len(table)))
        directory = self.get_table_directory(contract)
        directory.mkdir(parents=True, exist_ok=True)
        table = table.select(column_names).cast(contract.schema)
        with (directory / f"{part}.parquet").open("wb") as file:
            # Statistics would triple the write time, and these files are always read whole.
            pq.write_table(table, file, write_statistics=False)

    def read_table(self, contract: Contract) -> pa.Table:
        """Return all rows of the table `contract`. Read tables that grow with players by shard."""
        return read_table_files(contract, self.list_table_files(contract))


def read_table_files(contract: Contract, files: list[UPath]) -> pa.Table:
    """Return the rows of the Parquet `files`, concatenated and cast to the schema of `contract`."""
    tables = [contract.schema.empty_table()]
    for path in files:
        with path.open("rb") as file:
            tables.append(pq.ParquetFile(file).read(contract.schema.names).cast(contract.schema))
    return pa.concat_tables(tables)
