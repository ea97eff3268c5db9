"""The ingest manifest: the log files that were read, and the segments that hold their rows.

It is stored as `ledger.json`. A field's alias is its stored key, and must not change.
`model_copy(update=...)` takes field names, not aliases, and does not report an unknown name.
"""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field


class FileEntry(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """One version of one log file, and the segment that holds its rows."""

    file: str
    """The path relative to the root of `logs`."""
    version_tag: Annotated[str, Field(alias="stamp")]
    """The file's size, and its ETag or timestamps, when it was read."""
    parsing_hash: Annotated[str, Field(alias="reading")]
    """A hash of the settings that the file was read with."""
    content_hash: Annotated[str, Field(alias="digest")]
    segment_id: Annotated[int, Field(alias="segment")]
    rows_read: int
    event_count: Annotated[int, Field(alias="events")]
    """The number of rows in the segment, including duplicates."""
    quarantined_count: Annotated[int, Field(alias="quarantined")]
    first_day: date | None
    last_day: date | None
    populated_columns: Annotated[frozenset[str], Field(alias="filled")]
    """The columns in which at least one event is not null."""
    duplicate_count: Annotated[int, Field(alias="duplicates")] = 0
    """The number of rows in the segment that repeat an `event_id`."""
    superseded_count: Annotated[int, Field(alias="superseded")] = 0
    """The number of rows removed from the segment because a later file also contains them."""
    is_deleted: Annotated[bool, Field(alias="gone")] = False
    """Whether this version was deleted from `logs` or overwritten. Its events are retained."""

    def overlaps_days(self, first_day: date, last_day: date) -> bool:
        """Return whether the segment's day range intersects `first_day` to `last_day`."""
        if self.first_day is None or self.last_day is None:
            return False
        return self.first_day <= last_day and first_day <= self.last_day


class RejectedFile(BaseModel, frozen=True):
    """A log file that could not be read completely, so none of its rows were ingested."""

    file: str
    cause: str
    first_day: date | None
    """An estimate of the file's first game day, ignoring late events."""


class IngestManifest(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """A snapshot of the event store. Only player erasure modifies the segments that it lists."""

    entries: tuple[FileEntry, ...] = ()
    rejected_files: Annotated[tuple[RejectedFile, ...], Field(alias="refusals")] = ()
    duplicates_file_id: Annotated[int | None, Field(alias="duplicates")] = None
    """The id of the file that lists the rows with a repeated `event_id`, if there are any."""
    timezone: str | None = None
    """The time zone of the segments' `day` column."""
    first_retained_day: Annotated[date | None, Field(alias="horizon")] = None
    """Events before this day are outside the retention period."""

    @property
    def effective_entries(self) -> list[FileEntry]:
        """One entry per content hash: preferably an undeleted file, then the first one read."""
        entry_by_hash: dict[str, FileEntry] = {}
        for entry in sorted(self.entries, key=lambda entry: (entry.is_deleted, entry.segment_id)):
            entry_by_hash.setdefault(entry.content_hash, entry)
        return list(entry_by_hash.values())

    @property
    def first_day(self) -> date | None:
        """The earliest game day of any event, or None if there are no events."""
        days = (entry.first_day for entry in self.effective_entries if entry.first_day)
        return min(days, default=None)

    @property
    def last_day(self) -> date | None:
        """The latest game day of any event, or None if there are no events."""
        days = (entry.last_day for entry in self.effective_entries if entry.last_day)
        return max(days, default=None)

    def select_entries(
        self, first_day: date = date.min, last_day: date = date.max
    ) -> list[FileEntry]:
        """Return the effective entries that may have events from `first_day` to `last_day`."""
        return [
            entry for entry in self.effective_entries if entry.overlaps_days(first_day, last_day)
        ]

    def select_segment_ids(
        self, first_day: date = date.min, last_day: date = date.max
    ) -> list[int]:
        """Return the ids of the segments that may have events from `first_day` to `last_day`."""
        return [entry.segment_id for entry in self.select_entries(first_day, last_day)]
