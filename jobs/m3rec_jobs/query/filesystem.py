"""A read-only virtual file system that contains the only files that a query can access."""

import threading
from datetime import UTC, datetime
from typing import IO, Any

from fsspec import AbstractFileSystem
from upath import UPath

READ_ONLY_MESSAGE = "queries are read-only: they cannot change the warehouse"


class ReadOnlyFileSystem(AbstractFileSystem):
    """Exposes registered files to DuckDB under generated paths.

    With real paths, DuckDB could write wherever it may read, would parse `*` or `model=x` in the
    warehouse's path as a glob or a partition, and would need an extension for each object store.
    """

    protocol = "published"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._files_by_virtual_path: dict[str, UPath] = {}

    def register_file(self, file: UPath, virtual_directory: str) -> str:
        """Make the Parquet `file` readable in `virtual_directory`, and return its virtual URL."""
        virtual_path = f"{virtual_directory}/{len(self._files_by_virtual_path)}.parquet"
        self._files_by_virtual_path[virtual_path] = file
        return f"{self.protocol}://{virtual_path}"

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        """Return fsspec's metadata for the virtual `path`."""
        return {"name": path, "type": "file", "size": self._resolve_path(path).stat().st_size}

    def modified(self, path: str) -> datetime:
        """Return a constant modification time for any `path`: registered files never change."""
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, mode: str = "rb", *_: Any, **__: Any) -> ThreadSafeFile:
        if mode != "rb":
            raise PermissionError(READ_ONLY_MESSAGE)
        return ThreadSafeFile(self._resolve_path(path).open("rb"))

    def _resolve_path(self, virtual_path: str) -> UPath:
        if file := self._files_by_virtual_path.get(self._strip_protocol(virtual_path)):
            return file
        raise FileNotFoundError(virtual_path)


class _ThreadLocalPosition(threading.local):
    offset = 0


class ThreadSafeFile:
    """A binary file with a separate position for each thread.

    DuckDB's threads call `seek` and `read` on one file object without a lock.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._position = _ThreadLocalPosition()

    def seek(self, offset: int) -> None:
        """Set the calling thread's position to `offset` bytes from the start."""
        self._position.offset = offset

    def tell(self) -> int:
        """Return the calling thread's position in bytes."""
        return self._position.offset

    def read(self, size: int) -> bytes:
        """Read up to `size` bytes at the calling thread's position, and advance that position."""
        with self._lock:
            self._file.seek(self.tell())
            data = self._file.read(size)
        self.seek(self.tell() + len(data))
        return data

    def close(self) -> None:
        """Close the underlying file for all threads."""
        self._file.close()
