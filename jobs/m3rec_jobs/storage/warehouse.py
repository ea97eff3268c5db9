"""The paths and locks of one game's warehouse.

Every path is a `UPath`, so the warehouse may be a local directory or the URI of an object store.
"""

import fcntl
import hashlib
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel
from upath import UPath

from m3rec_jobs.storage.files import is_local_path, remove_directory, write_atomically
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig

FORMAT_VERSION = 1
"""The warehouse format. Increment it when older releases could no longer use a warehouse safely."""
ROW_GROUP_ROWS = 50_000
"""The maximum rows per Parquet row group. It is small, because a player lookup reads one group."""

PUBLISH_LOCK = "publish"
"""Held while a process changes the published tables, starts a run, or applies retention."""
STEPS_LOCK = "steps"
"""Held shared by every running step, and exclusively by an erasure."""

log = logging.getLogger(__name__)


class _WarehouseMetadata(BaseModel):
    """The content of `warehouse.json`. The field names are the stored keys."""

    format: int
    game: str


@dataclass(frozen=True)
class Warehouse:
    """The directory or object store prefix at `location` that holds all data of one game."""

    location: str | UPath

    @classmethod
    def from_game(cls, game: GameConfig) -> Warehouse:
        """Return the warehouse of `game`, which need not exist yet.

        Raise `InputError` if it has a newer format version or belongs to another game.
        """
        warehouse = cls(game.warehouse)
        if not warehouse._has_metadata():
            return warehouse
        metadata = _WarehouseMetadata.model_validate_json(warehouse._metadata_path.read_bytes())
        if metadata.format > FORMAT_VERSION:
            raise InputError(
                f"the warehouse {game.warehouse} has format {metadata.format}, and this m3rec "
                f"reads formats up to {FORMAT_VERSION}: upgrade m3rec"
            )
        if metadata.game != game.game:
            raise InputError(
                f"the warehouse {game.warehouse} belongs to the game '{metadata.game}', not "
                f"'{game.game}': set `warehouse` to another location or, if the game was "
                f"renamed, edit {warehouse._metadata_path}"
            )
        return warehouse

    @classmethod
    def get_or_create(cls, game: GameConfig) -> Warehouse:
        """Return the warehouse of `game`, and write its `warehouse.json` if that is missing."""
        warehouse = cls.from_game(game)
        if not warehouse._has_metadata():
            metadata = _WarehouseMetadata(format=FORMAT_VERSION, game=game.game)
            try:
                write_atomically(warehouse._metadata_path, metadata.model_dump_json().encode())
            except OSError as error:
                raise OSError(f"cannot write to the warehouse {game.warehouse}: {error}") from None
        return warehouse

    @cached_property
    def root(self) -> UPath:
        """The warehouse's top-level directory."""
        root = UPath(self.location)
        if is_local_path(root):
            return root
        # Other processes write here too, so a cached directory listing could be stale.
        return UPath(self.location, use_listings_cache=False)

    @property
    def events_directory(self) -> UPath:
        """The directory of the ingested logs, which all runs share."""
        return self.root / "events"

    @property
    def runs_directory(self) -> UPath:
        """The parent of each run's `<run_date>/<run_id>` directory."""
        return self.root / "nights"

    @property
    def published_directory(self) -> UPath:
        """The directory with one Delta table per published contract."""
        return self.root / "published"

    @property
    def manifest_path(self) -> UPath:
        """The serving manifest, which lists the live run's files for the game's backend."""
        return self.root / "manifest.json"

    @property
    def reports_directory(self) -> UPath:
        """The directory with one HTML report per run."""
        return self.root / "reports"

    @property
    def spark_log_path(self) -> Path:
        """Today's Spark log, which is always a local file."""
        return self._local_directory / "spark" / f"{date.today()}.log"

    @contextmanager
    def acquire_lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        """Block until the lock `name` is available, and hold it, exclusively unless `shared`.

        The operating system releases the lock when its holder exits, even if it is killed.
        """
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        lock_path = self._locks_directory / name
        lock_path.parent.mkdir(parents=True, exist_ok=True)
        with lock_path.open("a+") as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another m3rec process (lock %s)", name)
                fcntl.flock(file, mode)
            yield

    def is_locked(self, name: str) -> bool:
        """Return whether a process holds the lock `name` exclusively."""
        try:
            with (self._locks_directory / name).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def remove_run(self, run_date: date, run_id: str) -> None:
        """Delete the directory and the step locks of the run `run_id` of `run_date`."""
        remove_directory(self.runs_directory / str(run_date) / run_id)
        remove_directory(UPath(self._locks_directory / run_id))

    def _has_metadata(self) -> bool:
        try:
            return self._metadata_path.exists()
        except (ImportError, ValueError) as error:
            raise InputError(f"cannot use the warehouse {self.location}: {error}") from None
        except Exception as error:  # each object store's client has its own exception types
            raise OSError(f"cannot reach the warehouse {self.location}: {error}") from None

    @property
    def _metadata_path(self) -> UPath:
        return self.root / "warehouse.json"

    @property
    def _local_directory(self) -> Path:
        """The directory for locks and open log files, which an object store cannot hold."""
        if is_local_path(self.root):
            return Path(self.root.path)
        location_hash = hashlib.sha256(str(self.root).encode()).hexdigest()[:16]
        return Path(tempfile.gettempdir()) / f"m3rec-{location_hash}"

    @property
    def _locks_directory(self) -> Path:
        return self._local_directory / "locks"
