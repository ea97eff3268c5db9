"""The serving manifest, `manifest.json`, which lists the live run's files for the game's backend.

The field names of the models are the documented keys of that file.
"""

from datetime import date

from pydantic import BaseModel

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import RunRecord
from m3rec_jobs.storage.files import write_atomically
from m3rec_jobs.storage.warehouse import FORMAT_VERSION, Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.published import PUBLISHED


class ServedFile(BaseModel):
    """One Parquet file of the live run."""

    path: str
    """The path relative to the manifest's directory."""
    rows: int
    players: tuple[str, str] | None
    """The first and last player id. The files of a table have disjoint ranges."""


class ServingManifest(BaseModel):
    """The live run's files, by table name."""

    format: int = FORMAT_VERSION
    run_date: date
    run_id: str
    tables: dict[str, list[ServedFile]]


def write_serving_manifest(warehouse: Warehouse, run: RunRecord) -> None:
    """Atomically replace the serving manifest of `warehouse` with one that lists `run`."""
    tables = {contract.name: _list_served_files(warehouse, run, contract) for contract in PUBLISHED}
    manifest = ServingManifest(run_date=run.run_date, run_id=run.run_id, tables=tables)
    write_atomically(warehouse.manifest_path, manifest.model_dump_json(indent=1).encode())


def load_served_run_id(warehouse: Warehouse) -> str | None:
    """Return the `run_id` in the serving manifest of `warehouse`, or None if it has no manifest."""
    if not warehouse.manifest_path.exists():
        return None
    return ServingManifest.model_validate_json(warehouse.manifest_path.read_bytes()).run_id


def _list_served_files(
    warehouse: Warehouse, run: RunRecord, contract: Contract
) -> list[ServedFile]:
    table = PublishedTable(warehouse, contract)
    relative_directory = f"{warehouse.published_directory.name}/{contract.name}"
    served_files = []
    for file_name in run.get_table_record(contract).files:
        statistics = table.read_file_statistics(file_name)
        served_files.append(
            ServedFile(
                path=f"{relative_directory}/{file_name}",
                rows=statistics.row_count,
                players=statistics.player_range,
            )
        )
    return served_files
