"""Permanently delete players and expired days from the event store."""

import hashlib
import re
from collections.abc import Iterable
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel
from upath import UPath

from m3rec_jobs.event_store.deduplication import update_duplicates
from m3rec_jobs.event_store.manifest import FileEntry, IngestManifest
from m3rec_jobs.event_store.segments import (
    TableTransform,
    iter_batches,
    open_table_writer,
    rewrite_segment,
    set_column,
)
from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.storage.files import count_file_rows, remove_directory, write_atomically
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.logs import QUARANTINE

ERASURE_LIST_FILE_NAME = "forgotten.json"
"""It is in the warehouse root, because users delete the events directory to re-ingest the logs."""

_ID_HASH_LENGTH = 32
_TOKEN_START_PATTERN = re.compile(r"(?<![^\W_]).")
"""Matches each character that does not follow a letter or digit."""


class ErasureList(BaseModel, frozen=True):
    """The erased players, whose rows every later ingest drops. Field names are stored keys."""

    hashes: frozenset[str] = frozenset()
    """The hashes of the player ids. The ids themselves are not stored."""
    lengths: frozenset[int] = frozenset()
    """The lengths of the ids, for finding them in text that could not be split into columns."""

    @classmethod
    def from_store(cls, store: EventStore) -> ErasureList:
        """Return the erasure list of `store`, which is empty if no player was erased."""
        path = store.warehouse.root / ERASURE_LIST_FILE_NAME
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def nullify_column(self, rows: pa.Table, name: str) -> pa.Table:
        """Return `rows` with null in place of each erased player id in the column `name`."""
        if not self.hashes:
            return rows
        return set_column(rows, name, pc.if_else(self._mark_erased(rows[name]), None, rows[name]))

    def filter_events(self, events: pa.Table) -> pa.Table:
        """Return `events` without the erased players' own rows, and without them as `friend_id`."""
        if not self.hashes:
            return events
        remaining_events = events.filter(pc.invert(self._mark_erased(events["player_id"])))
        return self.nullify_column(remaining_events, "friend_id")

    def filter_quarantine(self, rows: pa.Table) -> pa.Table:
        """Return the quarantined `rows` that have no erased id in a column or in their raw text."""
        if not self.hashes:
            return rows
        has_id_in_column = pc.or_(
            self._mark_erased(rows["player_id"]), self._mark_erased(rows["friend_id"])
        )
        has_id_in_text = pa.array(map(self._has_erased_id, rows["raw"].to_pylist()), pa.bool_())
        return rows.filter(pc.invert(pc.or_(has_id_in_column, has_id_in_text)))

    def _mark_erased(self, player_ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return a boolean mask of the erased players in `player_ids`."""
        distinct_ids = player_ids.unique().drop_null().to_pylist()
        erased_ids = [player_id for player_id in distinct_ids if self._is_erased(player_id)]
        return pc.is_in(player_ids, pa.array(erased_ids, pa.string()))

    def _is_erased(self, player_id: str) -> bool:
        return len(player_id) in self.lengths and _hash_player_id(player_id) in self.hashes

    def _has_erased_id(self, text: str) -> bool:
        """Return whether `text` has an erased id with no letter or digit directly next to it."""
        for match in _TOKEN_START_PATTERN.finditer(text):
            start = match.start()
            for length in self.lengths:
                end = start + length
                if not text[end : end + 1].isalnum() and self._is_erased(text[start:end]):
                    return True
        return False


def erase_player_events(game: GameConfig, player_ids: Iterable[str]) -> None:
    """Add `player_ids` to the erasure list of `game`, and remove them from its event store.

    The function is idempotent: if it is interrupted, a second call completes the erasure.
    """
    store = EventStore(Warehouse.from_game(game))
    erased_ids = set(player_ids)
    with store.acquire_lock():
        erasure_list = _extend_erasure_list(store, erased_ids)
        remove_directory(store.scratch_directory)
        store.delete_unreferenced_files(min_age_ns=0)

        erased_id_array = pa.array(erased_ids, pa.string())
        for path in store.list_files(SEGMENT):
            if _has_any_player(path, erased_id_array):
                _overwrite_file(store, path, SEGMENT, erasure_list.filter_events)
        for path in store.list_files(QUARANTINE):
            _overwrite_file(store, path, QUARANTINE, erasure_list.filter_quarantine)

        manifest = store.load_manifest()
        entries = tuple(_recount_rows(store, entry) for entry in manifest.entries)
        manifest = manifest.model_copy(update={"entries": entries})
        # The segments changed but kept their ids, so an empty old manifest forces a full pass.
        store.commit_manifest(update_duplicates(store, IngestManifest(), manifest))
        remove_directory(store.scratch_directory)


def delete_events_before(game: GameConfig, day: date) -> None:
    """Delete the events of `game` before `day`, and make later ingests drop them too."""
    store = EventStore(Warehouse.from_game(game))
    drop_expired_rows = partial(drop_rows_before, day=day)
    with store.acquire_lock():
        old_manifest = store.load_manifest()
        entries = []
        for entry in old_manifest.entries:
            if entry.first_day is not None and entry.first_day < day:
                entry = rewrite_segment(store, entry, drop_expired_rows, drop_expired_rows)
            entries.append(entry)
        new_manifest = old_manifest.model_copy(
            update={"entries": tuple(entries), "first_retained_day": day}
        )
        store.commit_manifest(update_duplicates(store, old_manifest, new_manifest))
        store.delete_unreferenced_files(min_age_ns=0)


def drop_rows_before(rows: pa.Table, day: date | None) -> pa.Table:
    """Return the `rows` whose day is null or at least `day`. If `day` is None, return all."""
    if day is None:
        return rows
    return rows.filter(pc.greater_equal(rows["day"], day).fill_null(True))


def _hash_player_id(player_id: str) -> str:
    return hashlib.sha256(player_id.encode()).hexdigest()[:_ID_HASH_LENGTH]


def _extend_erasure_list(store: EventStore, player_ids: set[str]) -> ErasureList:
    """Add `player_ids` to the stored erasure list, and return the new list."""
    old_list = ErasureList.from_store(store)
    new_list = ErasureList(
        hashes=old_list.hashes.union(map(_hash_player_id, player_ids)),
        lengths=old_list.lengths.union(map(len, player_ids)),
    )
    path = store.warehouse.root / ERASURE_LIST_FILE_NAME
    write_atomically(path, new_list.model_dump_json().encode())
    return new_list


def _has_any_player(segment_path: UPath, player_ids: pa.Array) -> bool:
    return any(
        pc.any(pc.is_in(column, player_ids)).as_py()
        for batch in iter_batches(segment_path, ["player_id", "friend_id"])
        for column in batch.columns
    )


def _overwrite_file(
    store: EventStore, path: UPath, contract: Contract, transform: TableTransform
) -> None:
    """Apply `transform` to the file at `path`, which runs in progress may also reference."""
    temporary_path = store.scratch_directory / path.name
    with open_table_writer(temporary_path, contract) as writer:
        writer.open_file()  # the file must exist even if no row remains
        for batch in iter_batches(path):
            writer.write_rows(transform(batch))
    temporary_path.rename(path)


def _recount_rows(store: EventStore, entry: FileEntry) -> FileEntry:
    """Return `entry` with the row counts of its files. A count of zero may have no file."""
    row_counts = {}
    if entry.event_count:
        row_counts["event_count"] = count_file_rows(store.get_path(SEGMENT, entry.segment_id))
    if entry.quarantined_count:
        quarantine_path = store.get_path(QUARANTINE, entry.segment_id)
        row_counts["quarantined_count"] = count_file_rows(quarantine_path)
    return entry.model_copy(update=row_counts)
