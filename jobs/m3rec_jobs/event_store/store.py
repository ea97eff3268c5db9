"""The file layout of the event store.

Each log file becomes one segment of events and, if it has invalid rows, one quarantine file.
Readers see only the files that the ingest manifest references. The manifest is replaced
atomically, so a crash leaves only unreferenced files. Each run keeps a copy of the manifest, so
later ingests do not change its input.
"""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import pyarrow as pa
from upath import UPath

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.storage.files import write_atomically
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.tables.logs import EVENTS, QUARANTINE

MANIFEST_FILE_NAME = "ledger.json"
MIN_UNREFERENCED_FILE_AGE_NS = 86_400 * 10**9

_ROW_KEY_COLUMNS = (
    Column("segment", pa.int64(), "The segment that holds the row."),
    Column("line", pa.int64(), "The row's line in its log file."),
)
SEGMENT = replace(EVENTS, columns=(*EVENTS.columns, *_ROW_KEY_COLUMNS))
DUPLICATES = Contract(
    "duplicates",
    "Rows that repeat an `event_id`.",
    (
        *_ROW_KEY_COLUMNS,
        Column("day", pa.date32(), "The row's game day."),
        Column("differs", pa.bool_(), "Whether its player or target differs from the original's."),
    ),
)


@dataclass(frozen=True)
class EventStore:
    """The segments, quarantine files, duplicates files and ingest manifest of `warehouse`."""

    warehouse: Warehouse

    @property
    def scratch_directory(self) -> UPath:
        """The directory for the temporary files of the process that holds the lock."""
        return self.warehouse.events_directory / "scratch"

    @property
    def manifest_path(self) -> UPath:
        """The path of the committed ingest manifest."""
        return self.warehouse.events_directory / MANIFEST_FILE_NAME

    def get_path(self, contract: Contract, file_id: int) -> UPath:
        """Return the path of file `file_id` of `contract`: SEGMENT, QUARANTINE or DUPLICATES."""
        return self.warehouse.events_directory / contract.name / f"{file_id}.parquet"

    def get_paths(self, contract: Contract, file_ids: Iterable[int | None]) -> list[UPath]:
        """Return the path in `contract` of each of `file_ids` that is not None."""
        return [self.get_path(contract, file_id) for file_id in file_ids if file_id is not None]

    def get_quarantine_paths(self, manifest: IngestManifest) -> list[UPath]:
        """Return the paths of the quarantine files of the effective entries of `manifest`."""
        entries = [entry for entry in manifest.effective_entries if entry.quarantined_count]
        return self.get_paths(QUARANTINE, (entry.segment_id for entry in entries))

    def get_duplicates_paths(self, manifest: IngestManifest) -> list[UPath]:
        """Return the path of the duplicates file of `manifest`, as a list of zero or one."""
        return self.get_paths(DUPLICATES, [manifest.duplicates_file_id])

    def list_files(self, contract: Contract) -> list[UPath]:
        """Return all stored files of `contract`, including unreferenced ones."""
        return sorted((self.warehouse.events_directory / contract.name).glob("*.parquet"))

    def acquire_lock(self) -> AbstractContextManager[None]:
        """Return a context manager that holds the store's exclusive write lock."""
        return self.warehouse.acquire_lock("events")

    def load_manifest(self) -> IngestManifest:
        """Return the committed ingest manifest, or an empty one before the first ingest."""
        if not self.manifest_path.exists():
            return IngestManifest()
        return read_manifest(self.manifest_path)

    def commit_manifest(self, manifest: IngestManifest) -> None:
        """Atomically replace the committed ingest manifest with `manifest`."""
        write_manifest(self.manifest_path, manifest)

    def delete_unreferenced_files(self, min_age_ns: int = MIN_UNREFERENCED_FILE_AGE_NS) -> None:
        """Delete the files older than `min_age_ns` that no ingest manifest references."""
        referenced_ids = self._find_referenced_file_ids()
        for contract in (SEGMENT, QUARANTINE, DUPLICATES):
            for path in self.list_files(contract):
                file_id = int(path.stem)
                age_ns = time.time_ns() - file_id
                if file_id not in referenced_ids and age_ns > min_age_ns:
                    path.unlink()

    def _find_referenced_file_ids(self) -> set[int]:
        """Return the file ids in the committed manifest and in every run's copy."""
        manifests = [self.load_manifest()]
        for path in self.warehouse.runs_directory.glob(f"*/*/{MANIFEST_FILE_NAME}"):
            try:
                manifests.append(read_manifest(path))
            except FileNotFoundError:
                continue  # the run directory was deleted after it was listed
        file_ids: set[int] = set()
        for manifest in manifests:
            file_ids.update(entry.segment_id for entry in manifest.entries)
            if manifest.duplicates_file_id is not None:
                file_ids.add(manifest.duplicates_file_id)
        return file_ids


def read_manifest(path: UPath) -> IngestManifest:
    """Return the ingest manifest stored at `path`."""
    return IngestManifest.model_validate_json(path.read_bytes())


def write_manifest(path: UPath, manifest: IngestManifest) -> None:
    """Write `manifest` to `path` atomically."""
    write_atomically(path, manifest.model_dump_json().encode())


def allocate_file_ids(count: int) -> range:
    """Return `count` unused file ids. An id is a Unix time in nanoseconds, so it gives an age."""
    first_id = time.time_ns()
    time.sleep(count / 1e9)  # the next call must start after the last of these ids
    return range(first_id, first_id + count)
