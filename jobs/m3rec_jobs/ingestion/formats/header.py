"""Detect the header row and the delimiter of a CSV or TSV file."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from m3rec_jobs.ingestion.formats.lines import MAX_LINE_BYTES, LineBlock
from m3rec_jobs.ingestion.formats.records import FileRejectedError
from m3rec_jobs.ingestion.mapping import normalize_column_name

DELIMITERS = ",;\t|"
MAX_HEADER_LINE_NUMBER = 30
MAX_HEADER_CHARS = 100_000
MAX_HEADER_COLUMNS = 1000


@dataclass(frozen=True)
class DelimitedHeader:
    """The header row of a delimited file. Any lines before it are titles."""

    line_number: int
    delimiter: str
    cells: list[str]

    @property
    def column_names(self) -> list[str]:
        """The cells without surrounding whitespace."""
        return [cell.strip() for cell in self.cells]

    @property
    def is_padded(self) -> bool:
        """Whether each delimiter is followed by a space."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    @property
    def escaped_delimiter(self) -> str:
        """The delimiter as an escape sequence for a regular expression."""
        return f"\\x{ord(self.delimiter):02x}"

    @property
    def row_pattern(self) -> str:
        """A regular expression for a well-formed row on one line, with one cell per column."""
        delimiter = self.escaped_delimiter
        quoted_cell = r'"(?:[^"]|"")*"'
        if self.is_padded:
            unquoted_cell = rf' *[^" {delimiter}\n][^{delimiter}\n]*'
        else:
            unquoted_cell = rf'[^"{delimiter}\n][^{delimiter}\n]*'
        cell = rf"(?:{quoted_cell}|{unquoted_cell}| *)"
        return rf"^{cell}(?:{delimiter}{cell}){{{len(self.cells) - 1}}}\n$"


def detect_header(first_block: LineBlock, requested_names: Sequence[str]) -> DelimitedHeader:
    """Return the line of `first_block`, and the delimiter, that match most `requested_names`.

    Ties go to the candidate with the most cells that contain a letter, and then to the first one.

    Raises:
        FileRejectedError: The header exceeds `MAX_HEADER_COLUMNS` or `MAX_HEADER_CHARS`.
    """
    lines = first_block.text[:MAX_HEADER_LINE_NUMBER].to_pylist()
    candidates = []
    for line_number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            cells, _ = parse_row_cells([line[:MAX_HEADER_CHARS]], delimiter, strict=False)
            candidates.append(DelimitedHeader(line_number, delimiter, cells or []))
    normalized_names = set(map(normalize_column_name, requested_names))
    header = max(candidates, key=lambda candidate: _score_header(candidate, normalized_names))

    char_count = len(lines[header.line_number - 1])
    if len(header.cells) > MAX_HEADER_COLUMNS or char_count > MAX_HEADER_CHARS:
        raise FileRejectedError(
            f"the header exceeds {MAX_HEADER_COLUMNS:,} columns or {MAX_HEADER_CHARS:,} characters"
        )
    return header


def parse_row_cells(
    lines: Iterable[str], delimiter: str, strict: bool, is_padded: bool = False
) -> tuple[list[str] | None, int]:
    """Parse the first row of `lines` with Python's CSV reader.

    With `strict`, invalid quoting is an error. With `is_padded`, spaces after each `delimiter` are
    skipped.

    Returns:
        The row's cells and the number of lines that it spans, or `(None, 1)` after an error.
    """
    csv.field_size_limit(MAX_LINE_BYTES)
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=is_padded)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def _score_header(header: DelimitedHeader, normalized_names: set[str]) -> tuple[int, int]:
    match_count = len(normalized_names.intersection(map(normalize_column_name, header.cells)))
    text_cell_count = sum(any(map(str.isalpha, cell)) for cell in header.cells)
    return match_count, text_cell_count
