"""Read CSV and TSV files, including the irregular ones that people and spreadsheets produce."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from m3rec_jobs.ingestion.formats.header import DelimitedHeader, detect_header, parse_row_cells
from m3rec_jobs.ingestion.formats.lines import LineBlock, TruncatedLineError, select_raw_text
from m3rec_jobs.ingestion.formats.records import (
    MAX_EXCERPT_CHARS,
    FileRejectedError,
    Records,
    find_column_index,
    find_true_indices,
)

MAX_ROW_LINES = 200


@dataclass(frozen=True)
class _BlockRows:
    """The rows in a block of lines.

    Each array has shape [lines]. It holds a row's value at the row's first line, and null at empty
    lines, continuation lines and unconsumed lines.
    """

    raw_text: pa.Array
    normalized_text: pa.Array
    """Well-formed CSV with one cell per column, or null if the row has an error."""
    errors: pa.Array
    consumed_line_count: int
    """The lines after these are parsed with the next block, since a row may continue there."""


@dataclass(frozen=True, slots=True)
class _IrregularRow:
    """A row that does not match the header's row pattern. The fields are as in `_BlockRows`."""

    raw_text: str | None = None
    normalized_text: str | None = None
    error: str | None = None
    line_count: int = 1


_NO_ROW = _IrregularRow()


def read_delimited_records(
    blocks: Iterator[LineBlock], column_names: Sequence[str] | None
) -> Iterator[Records]:
    """Yield the rows in `blocks` with the columns `column_names`, or with all columns if None."""
    first_block = next(blocks, None)
    if first_block is None or pc.all(pc.utf8_is_space(first_block.text)).as_py():
        return
    header = detect_header(first_block, column_names or ())
    column_indices = _resolve_column_indices(header, column_names, first_block)
    first_body_block = LineBlock(
        text=first_block.text[header.line_number :],
        first_line_number=header.line_number + 1,
        is_unterminated=first_block.is_unterminated,
    )
    pending_lines = pa.array([], pa.string())
    for block, next_block in pairwise(chain([first_body_block], blocks, [None])):
        assert block is not None
        text = pa.concat_arrays([pending_lines, block.text])
        first_line_number = block.first_line_number - len(pending_lines)
        rows = _group_lines_into_rows(text, header, is_last_block=next_block is None)
        pending_lines = text[rows.consumed_line_count :]
        row_starts = find_true_indices(rows.raw_text.is_valid())
        if not len(row_starts):
            continue
        yield Records(
            line_numbers=first_line_number + row_starts,
            columns=_split_columns(rows.normalized_text.take(row_starts), header, column_indices),
            errors=rows.errors.take(row_starts),
            get_raw_text=partial(select_raw_text, rows.raw_text.take(row_starts)),
            header=header.column_names,
            has_localized_numbers=True,
            is_decimal_comma_likely=header.delimiter == ";",
        )
        if block.is_unterminated and row_starts[-1] == len(text) - 1 and rows.errors[-1].is_valid:
            raise TruncatedLineError(first_line_number + row_starts[-1])


def _resolve_column_indices(
    header: DelimitedHeader, column_names: Sequence[str] | None, first_block: LineBlock
) -> dict[str, int]:
    """Return the index of each of `column_names` that `header` has. At least one is required."""
    if column_names is None:
        column_names = [name for name in header.column_names if name]
    column_indices = {}
    for name in column_names:
        index = find_column_index(name, header.column_names)
        if index is not None:
            column_indices[name] = index
    if not column_indices:
        excerpt = first_block.text[header.line_number - 1].as_py().strip()[:MAX_EXCERPT_CHARS]
        raise FileRejectedError(
            f"no header row contains any of the columns {', '.join(column_names)}; the closest "
            f"row starts with {excerpt!r}. Check the settings `columns` and `encoding`"
        )
    return column_indices


def _group_lines_into_rows(
    text: pa.Array, header: DelimitedHeader, is_last_block: bool
) -> _BlockRows:
    """Find the rows in the lines `text`.

    One vectorized match accepts the regular lines. Only the others use Python's slower CSV reader.
    """
    is_empty = pc.match_substring_regex(text, rf'^(?:[\s{header.escaped_delimiter}]|"")*$')
    is_regular = pc.or_(is_empty, pc.match_substring_regex(text, header.row_pattern))
    is_replaced = ~is_regular.to_numpy(zero_copy_only=False)
    replacements: list[_IrregularRow] = []  # one for each line at which `is_replaced` is true
    consumed_line_count = len(text)
    row_end = 0
    for row_start in np.flatnonzero(is_replaced).tolist():
        if row_start < row_end:
            continue
        if not is_last_block and row_start + MAX_ROW_LINES > len(text):
            consumed_line_count = row_start
            is_replaced[row_start:] = True
            replacements += [_NO_ROW] * (len(text) - row_start)
            break
        row = _parse_irregular_row(text, row_start, header)
        row_end = row_start + row.line_count
        is_replaced[row_start:row_end] = True
        replacements += [row] + [_NO_ROW] * (row.line_count - 1)

    def replace_values(values: pa.Array, new_values: list[str | None]) -> pa.Array:
        return pc.replace_with_mask(values, is_replaced, pa.array(new_values, pa.string()))

    nonempty_text = pc.if_else(is_empty, None, text)
    no_errors = pa.nulls(len(text), pa.string())
    return _BlockRows(
        raw_text=replace_values(nonempty_text, [row.raw_text for row in replacements]),
        normalized_text=replace_values(
            nonempty_text, [row.normalized_text for row in replacements]
        ),
        errors=replace_values(no_errors, [row.error for row in replacements]),
        consumed_line_count=consumed_line_count,
    )


def _parse_irregular_row(text: pa.Array, start: int, header: DelimitedHeader) -> _IrregularRow:
    """Parse the row that begins at index `start` of the lines `text`.

    An invalid row consumes one line only, so that a stray quote does not affect the next rows.
    """
    max_end = min(start + MAX_ROW_LINES, len(text))
    lines = (text[index].as_py() for index in range(start, max_end))
    cells, line_count = parse_row_cells(
        lines, header.delimiter, strict=True, is_padded=header.is_padded
    )
    if cells is None:
        return _IrregularRow(text[start].as_py(), error="a quote is not closed, or text follows it")
    if error := _check_cell_count(cells, header):
        return _IrregularRow(text[start].as_py(), error=error)

    column_count = len(header.cells)
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=header.delimiter, quoting=csv.QUOTE_ALL)
    writer.writerow((cells + [""] * column_count)[:column_count])
    return _IrregularRow(
        raw_text="".join(text[start : start + line_count].to_pylist()),
        normalized_text=buffer.getvalue(),
        line_count=line_count,
    )


def _check_cell_count(cells: list[str], header: DelimitedHeader) -> str | None:
    """Return the quarantine cause if `cells` lack a named column or have extra non-blank cells."""
    required_count = max(count for count, name in enumerate(header.column_names, 1) if name)
    if len(cells) < required_count:
        return "fewer cells than the header"
    if any(cell.strip() for cell in cells[len(header.cells) :]):
        return "more cells than the header"
    return None


def _split_columns(
    rows: pa.Array, header: DelimitedHeader, column_indices: dict[str, int]
) -> dict[str, pa.Array]:
    """Split the well-formed `rows` into the string columns at `column_indices`."""
    column_count = len(header.cells)
    # A row with an error is null. Empty cells in its place keep the columns aligned with the rows.
    rows = rows.fill_null('""' + header.delimiter * (column_count - 1) + "\n")
    data = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()
    included_columns = sorted({str(index) for index in column_indices.values()})
    table = pyarrow.csv.read_csv(
        # The leading line break stops Arrow from removing a byte-order mark from the first cell.
        io.BytesIO(b"\n" + data),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(column_count))),
            block_size=data.size + 2,
            use_threads=False,
        ),
        pyarrow.csv.ParseOptions(delimiter=header.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            include_columns=included_columns,
            column_types=dict.fromkeys(included_columns, pa.string()),
        ),
    )
    columns = {name: table[str(index)].combine_chunks() for name, index in column_indices.items()}
    if header.is_padded:
        return {name: pc.utf8_trim(values, " ") for name, values in columns.items()}
    return columns
