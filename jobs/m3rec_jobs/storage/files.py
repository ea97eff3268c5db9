"""File operations that work on both local paths and object stores."""

import os
import uuid

import pyarrow.parquet as pq
from upath import UPath


def is_local_path(path: UPath) -> bool:
    """Return whether `path` is on a mounted file system, as opposed to an object store."""
    return isinstance(path, os.PathLike)


def write_atomically(path: UPath, content: bytes) -> None:
    """Replace the file at `path` with `content`.

    Readers see either the old content or the new, even after a crash or on a full disk.
    """
    if not is_local_path(path):
        path.write_bytes(content)  # an object store's writes are atomic
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        temporary_path.write_bytes(content)
        flush_to_disk(temporary_path)
        temporary_path.rename(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def flush_to_disk(path: UPath) -> None:
    """Call `fsync` on the file at `path`, if it is local."""
    if is_local_path(path):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def remove_directory(directory: UPath) -> None:
    """Delete `directory` recursively, if it exists."""
    if directory.exists():
        directory.fs.rm(directory.path, recursive=True)


def count_file_rows(path: UPath) -> int:
    """Return the row count in the footer of the Parquet file at `path`."""
    with path.open("rb") as file:
        return pq.read_metadata(file).num_rows
