"""Split a text file into blocks of lines, without creating a Python object per line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.formats.records import FileRejectedError

MAX_LINE_BYTES = 4_000_000
BLOCK_CHARS = 16_000_000


@dataclass(frozen=True)
class LineBlock:
    """Consecutive lines of a text file."""

    text: pa.Array
    """[lines]: each line, including its line break."""
    first_line_number: int
    is_unterminated: bool
    """Whether the last line ends the file without a line break."""


class TruncatedLineError(FileRejectedError):
    """The last line of a file, `line_number`, is invalid and has no line break."""

    def __init__(self, line_number: int) -> None:
        super().__init__(f"the file ends in the middle of line {line_number:,}, so it is truncated")


def read_line_blocks(stream: TextIO, update_digest: Callable[[bytes], None]) -> Iterator[LineBlock]:
    """Yield the lines of `stream` in blocks, and pass each block as UTF-8 to `update_digest`.

    Raises:
        FileRejectedError: A line exceeds `MAX_LINE_BYTES`.
    """
    first_line_number = 1
    while chunk := stream.read(BLOCK_CHARS):
        data = (chunk + stream.readline(MAX_LINE_BYTES + 1)).encode()
        update_digest(data)
        line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
        is_unterminated = not data.endswith(b"\n")
        if is_unterminated:
            line_ends = np.append(line_ends, len(data))
        offsets = np.concatenate([[0], line_ends]).astype(np.int32)
        overlong_indices = np.flatnonzero(np.diff(offsets) > MAX_LINE_BYTES)
        if overlong_indices.size:
            raise FileRejectedError(
                f"line {first_line_number + overlong_indices[0]:,} is longer than "
                f"{MAX_LINE_BYTES:,} bytes"
            )
        text = pa.StringArray.from_buffers(
            len(line_ends), pa.py_buffer(offsets), pa.py_buffer(data)
        )
        yield LineBlock(text, first_line_number, is_unterminated)
        first_line_number += len(text)


def select_raw_text(text: pa.Array, indices: np.ndarray) -> pa.Array:
    """Return the elements of `text` at `indices`, without their trailing line breaks."""
    return pc.utf8_rtrim(text.take(indices), "\n")
