"""Resolve the name of a view to the files of the live runs."""

from dataclasses import dataclass
from functools import cached_property

from upath import UPath

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import RunRecord, load_live_run, load_runs
from m3rec_jobs.query.tables import CONTRACTS_BY_VIEW_NAME, LATEST_SUFFIX
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.logs import CATALOG, QUARANTINE
from m3rec_schemas.tables.published import RUNS


@dataclass
class WarehouseSnapshot:
    """The live runs of `game` at the time of first access. Later commits do not change them."""

    game: GameConfig

    @cached_property
    def warehouse(self) -> Warehouse:
        """The game's warehouse."""
        return Warehouse.from_game(self.game)

    @cached_property
    def latest_run(self) -> RunRecord | None:
        """The live run with the greatest `run_date`, or None if no run is live."""
        return load_live_run(self.warehouse)

    @cached_property
    def live_runs(self) -> list[RunRecord]:
        """The live run of each date, oldest first. The last is `latest_run`."""
        if self.latest_run is None:
            return []
        earlier_runs = [
            run
            for run in load_runs(self.warehouse)
            if run.is_live and run.run_date < self.latest_run.run_date
        ]
        return [*earlier_runs, self.latest_run]

    def list_view_files(self, view_name: str) -> list[UPath]:
        """Return the Parquet files of `view_name`. The `log_files` view is not backed by files."""
        contract = CONTRACTS_BY_VIEW_NAME[view_name]
        if contract == CATALOG:
            return self._list_catalog_files()
        if contract == QUARANTINE:
            # Imported here to keep it out of the startup time of other queries.
            from m3rec_jobs.event_store.views import list_quarantine_files

            return list_quarantine_files(self.warehouse)
        if self.latest_run is None:
            return []
        runs = [self.latest_run] if view_name.endswith(LATEST_SUFFIX) else self.live_runs
        return self._list_published_files(contract, runs)

    def _list_published_files(self, contract: Contract, runs: list[RunRecord]) -> list[UPath]:
        table = PublishedTable(self.warehouse, contract)
        if contract == RUNS:
            # The `runs` table also lists the runs that are no longer live.
            file_names = [name for date_files in table.list_files().values() for name in date_files]
        else:
            file_names = [name for run in runs for name in run.get_table_record(contract).files]
        return [table.directory / file_name for file_name in file_names]

    def _list_catalog_files(self) -> list[UPath]:
        """Return the catalog of `latest_run` or, without one, the last in any run directory.

        A rollback can reactivate a run whose directory has already been deleted.
        """
        if self.latest_run is not None:
            files = self.latest_run.create_context(self.game).list_table_files(CATALOG)
            if files:
                return files
        return sorted(self.warehouse.runs_directory.glob(f"*/*/tables/{CATALOG.name}/*"))[-1:]
