"""Detect the format and compression of a file, and read its records."""

import gzip
import hashlib
import io
import shutil
import tempfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

import pyarrow as pa
from upath import UPath

from m3rec_jobs.ingestion.files import LogFile
from m3rec_jobs.ingestion.formats.delimited import read_delimited_records
from m3rec_jobs.ingestion.formats.jsonl import read_jsonl_records
from m3rec_jobs.ingestion.formats.lines import LineBlock, read_line_blocks
from m3rec_jobs.ingestion.formats.parquet import BUFFER_BYTES, read_parquet_records
from m3rec_jobs.ingestion.formats.records import FILE_CHANGED_MESSAGE, FileRejectedError, Records

type FileFormat = Literal["csv", "json", "parquet"]

_FORMAT_BY_SUFFIX: dict[str, FileFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
}
_PREFIX_BYTES = 64
_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
_BOM_AND_WHITESPACE = b"\xef\xbb\xbf \r\n"


class FileReader:
    """Reads `file` once. `encoding` applies to CSV and TSV; JSON Lines is always UTF-8."""

    def __init__(self, file: LogFile, encoding: str) -> None:
        self._file = file
        self._encoding = encoding
        self.file_format: FileFormat = "csv"
        """The detected format, set before the first batch is yielded."""
        self.digest = hashlib.sha256()
        """A hash of the decompressed content, complete after the last batch.

        The ingest manifest stores it, to recognize a file that is delivered twice.
        """
        self.used_path_columns = False
        """Whether any column took its values from the file's path."""

    def iter_records(self, column_names: Sequence[str] | None) -> Generator[Records]:
        """Yield batches with those of `column_names` that the file or its path provides.

        If `column_names` is None, CSV and Parquet batches have all columns, and JSON Lines batches
        have only their raw text.

        Raises:
            FileRejectedError: The file is unreadable, corrupt, over a limit or still being written.
        """
        path_values = {
            name: value for name in column_names or () if (value := self._file.get_path_value(name))
        }
        try:
            for records in self._read_records(column_names):
                yield self._add_path_columns(records, path_values)
        except (EOFError, gzip.BadGzipFile, zlib.error, pa.ArrowInvalid) as error:
            raise FileRejectedError(f"the file is truncated or corrupt ({error})") from None
        except (PermissionError, FileNotFoundError, UnicodeError) as error:
            raise FileRejectedError(f"the file cannot be read ({error})") from None
        except OSError as error:
            # Arrow reports corrupt Parquet as a plain OSError without an errno. Any other OSError
            # may be transient, so it propagates and the step can be retried.
            if self.file_format != "parquet" or type(error) is not OSError or error.errno:
                raise
            raise FileRejectedError(f"the file is corrupt ({error})") from None
        if self._file.is_being_written():
            raise FileRejectedError(FILE_CHANGED_MESSAGE)

    def _add_path_columns(self, records: Records, path_values: dict[str, str]) -> Records:
        """Add `path_values` as constant columns. Only names like `_file` replace a real column."""
        columns = dict(records.columns)
        for name, value in path_values.items():
            if name not in columns or name.startswith("_"):
                self.used_path_columns = True
                columns[name] = pa.repeat(value, len(records.line_numbers))
        return replace(records, columns=columns)

    def _read_records(self, column_names: Sequence[str] | None) -> Iterator[Records]:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(self._file.path.open("rb"))
            is_gzipped = _peek_prefix(stream).startswith(_GZIP_MAGIC)
            if is_gzipped:
                stream = stack.enter_context(gzip.open(stream))
            self.file_format = _detect_format(self._file.path, _peek_prefix(stream))
            if self.file_format == "csv":
                blocks = self._read_line_blocks(stack, stream, self._encoding)
                yield from read_delimited_records(blocks, column_names)
            elif self.file_format == "json":
                blocks = self._read_line_blocks(stack, stream, "utf-8-sig")
                yield from read_jsonl_records(blocks, column_names or ())
            else:
                if is_gzipped:
                    # Parquet needs random access, which is slow in a gzip stream.
                    decompressed_file = stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(stream, decompressed_file)
                    stream = decompressed_file
                self._hash_stream(stream)
                yield from read_parquet_records(stream, column_names)

    def _read_line_blocks(
        self, stack: ExitStack, stream: Any, encoding: str
    ) -> Iterator[LineBlock]:
        text_stream = stack.enter_context(io.TextIOWrapper(stream, encoding, errors="replace"))
        return read_line_blocks(text_stream, self.digest.update)

    def _hash_stream(self, stream: Any) -> None:
        stream.seek(0)
        while chunk := stream.read(BUFFER_BYTES):
            self.digest.update(chunk)


def _peek_prefix(stream: Any) -> bytes:
    """Return the first bytes of `stream`, and rewind it."""
    prefix = stream.read(_PREFIX_BYTES)
    stream.seek(0)
    return prefix


def _detect_format(path: UPath, prefix: bytes) -> FileFormat:
    """Detect the format from the suffixes of `path` and the first bytes, `prefix`."""
    if prefix.startswith(_PARQUET_MAGIC):
        return "parquet"
    for suffix in reversed(path.suffixes):
        if file_format := _FORMAT_BY_SUFFIX.get(suffix.lower()):
            return file_format
    # Exported files often have no suffix.
    return "json" if prefix.lstrip(_BOM_AND_WHITESPACE).startswith(b"{") else "csv"
