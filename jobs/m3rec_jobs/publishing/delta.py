"""A Delta table whose commits replace whole `run_date` partitions with existing Parquet files."""

import json
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.transaction import AddAction, PostCommitHookProperties, RemoveAction
from upath import UPath

from m3rec_jobs.storage.files import flush_to_disk, is_local_path
from m3rec_jobs.storage.warehouse import ROW_GROUP_ROWS, Warehouse
from m3rec_schemas.contract import Contract

SORT_COLUMN = "player_id"
"""Published files with this column are sorted by it, so that readers can skip files."""
LOG_VERSION_DIGITS = 20
"""The name of a file in the Delta log starts with its version, zero-padded to this width."""


@dataclass(frozen=True)
class PublishedFileStatistics:
    """The statistics in the footer of a published Parquet file."""

    row_count: int
    player_range: tuple[str, str] | None
    """The first and last player id. None if the file is empty or has no player column."""


@dataclass(frozen=True)
class PublishedTable:
    """The Delta table of `contract` in `warehouse`, partitioned by `run_date`.

    A file name is a path relative to `directory`, such as `run_date=2024-03-31/9c41.parquet`.
    """

    warehouse: Warehouse
    contract: Contract

    @property
    def directory(self) -> UPath:
        """The table's root directory."""
        return self.warehouse.published_directory / self.contract.name

    def exists(self) -> bool:
        """Return whether the Delta table has been created."""
        return self.directory.exists() and DeltaTable.is_deltatable(self._uri)

    def open_latest_version(self) -> DeltaTable:
        """Return the latest version of the Delta table."""
        return DeltaTable(self._uri)

    def list_files(self) -> dict[date, list[str]]:
        """Return the sorted file names of each partition in the latest version."""
        if not self.exists():
            return {}
        files_by_date: dict[date, list[str]] = {}
        for uri in sorted(self.open_latest_version().file_uris()):
            _, partition, base_name = uri.rsplit("/", 2)
            run_date = date.fromisoformat(partition.removeprefix("run_date="))
            files_by_date.setdefault(run_date, []).append(f"{partition}/{base_name}")
        return files_by_date

    def allocate_file_name(self, run_date: date) -> str:
        """Create the partition directory of `run_date`, and return an unused file name in it."""
        partition = f"run_date={run_date}"
        (self.directory / partition).mkdir(parents=True, exist_ok=True)
        return f"{partition}/{uuid.uuid4().hex}.parquet"

    def write_file(self, run_date: date, rows: pa.Table) -> str:
        """Write `rows` to a new, uncommitted file in the partition `run_date`. Return its name."""
        file_name = self.allocate_file_name(run_date)
        with (self.directory / file_name).open("wb") as file:
            pq.write_table(rows, file, row_group_size=ROW_GROUP_ROWS)
        return file_name

    def read_file_statistics(self, file_name: str) -> PublishedFileStatistics:
        """Return the statistics of `file_name`, whose rows must be sorted by `SORT_COLUMN`."""
        with (self.directory / file_name).open("rb") as file:
            footer = pq.read_metadata(file)
        if SORT_COLUMN not in footer.schema.names or not footer.num_rows:
            return PublishedFileStatistics(footer.num_rows, player_range=None)
        column_index = footer.schema.names.index(SORT_COLUMN)
        first_chunk = footer.row_group(0).column(column_index)
        last_chunk = footer.row_group(footer.num_row_groups - 1).column(column_index)
        player_range = (first_chunk.statistics.min, last_chunk.statistics.max)
        return PublishedFileStatistics(footer.num_rows, player_range)

    def replace_partitions(self, files_by_date: Mapping[date, Sequence[str]]) -> int:
        """Replace the partitions in `files_by_date` with the named files, in one commit.

        The table is created if it does not exist. Return its latest version.
        """
        schema = self.contract.schema
        if not self.exists():
            DeltaTable.create(
                self._uri, schema, partition_by="run_date", description=self.contract.description
            )
        if files_by_date:
            actions: list[AddAction | RemoveAction] = [
                self._create_add_action(run_date, file_name)
                for run_date, file_names in files_by_date.items()
                for file_name in file_names
            ]
            self.open_latest_version().create_write_transaction(
                actions,
                "overwrite",
                schema,
                partition_by="run_date",
                partition_filters=[("run_date", "in", list(map(str, files_by_date)))],
                # Readers need the preceding version until `runs` is committed too.
                post_commithook_properties=PostCommitHookProperties(cleanup_expired_logs=False),
            )
        return self.open_latest_version().version()

    def delete_files_except(self, file_names: Iterable[str]) -> None:
        """Delete every data file that is not in `file_names`."""
        retained_names = set(file_names)
        for path in list(self.directory.glob("run_date=*/*")):
            if "/".join(path.parts[-2:]) not in retained_names:
                path.unlink()

    def delete_history(self) -> None:
        """Delete all but the latest version from the Delta log, whose entries hold player ids."""
        table = self.open_latest_version()
        table.create_checkpoint()
        for log_path in sorted((self.directory / "_delta_log").glob("[0-9]*")):
            if int(log_path.name[:LOG_VERSION_DIGITS]) < table.version():
                log_path.unlink()

    @property
    def _uri(self) -> str:
        return self.directory.as_uri() if is_local_path(self.directory) else str(self.directory)

    def _create_add_action(self, run_date: date, file_name: str) -> AddAction:
        """Flush `file_name` to disk, and return the Delta action that adds it to `run_date`."""
        path = self.directory / file_name
        flush_to_disk(path)
        statistics = self.read_file_statistics(file_name)
        delta_statistics: dict[str, object] = {"numRecords": statistics.row_count}
        if statistics.player_range:
            first_player_id, last_player_id = statistics.player_range
            delta_statistics["minValues"] = {SORT_COLUMN: first_player_id}
            delta_statistics["maxValues"] = {SORT_COLUMN: last_player_id}
            delta_statistics["nullCount"] = {SORT_COLUMN: 0}
        return AddAction(
            path=file_name,
            size=path.stat().st_size,
            partition_values={"run_date": str(run_date)},
            modification_time=int(time.time() * 1000),
            data_change=True,
            stats=json.dumps(delta_statistics),
        )
