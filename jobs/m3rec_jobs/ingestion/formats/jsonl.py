"""Read JSON Lines files."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.formats.lines import LineBlock, TruncatedLineError, select_raw_text
from m3rec_jobs.ingestion.formats.records import FileRejectedError, Records, find_true_indices

MAX_NESTING_DEPTH = 100

# A JSON array or pretty-printed object is recognized by one of these prefixes near the file start.
_DOCUMENT_PREFIXES = ("[", "[{", "{")
_MAX_DOCUMENT_START_LINE = 4
# A string literal, or a run of characters other than quotes and brackets.
_NON_BRACKET_PATTERN = r'"(?:[^"\\]|\\.)*"|[^"\[\]{}]+'


def read_jsonl_records(
    blocks: Iterator[LineBlock], column_names: Sequence[str]
) -> Iterator[Records]:
    """Yield the non-blank lines in `blocks` as rows, with `column_names` as string columns."""
    for block in blocks:
        has_content = pc.invert(pc.ascii_is_space(block.text))
        line_numbers = block.first_line_number + find_true_indices(has_content)
        if not len(line_numbers):
            continue
        has_blank_lines = len(line_numbers) < len(block.text)
        text = block.text.filter(has_content) if has_blank_lines else block.text
        if _is_document_start(text[0], line_numbers[0]):
            raise FileRejectedError(
                "the file is a single JSON document; write one object per line (JSON Lines)"
            )
        is_too_deep = _mark_excessive_nesting(text)
        shallow_text = pc.if_else(is_too_deep, None, text) if is_too_deep.any() else text
        columns, is_object = _extract_columns(shallow_text, column_names)
        errors = pc.if_else(is_object, pa.scalar(None, pa.string()), "not a JSON object")
        errors = pc.if_else(is_too_deep, f"nested deeper than {MAX_NESTING_DEPTH} levels", errors)
        yield Records(
            line_numbers=line_numbers,
            columns=columns,
            errors=errors,
            get_raw_text=partial(select_raw_text, text),
        )
        is_last_row_malformed = not (is_object[-1].as_py() or is_too_deep[-1])
        if block.is_unterminated and has_content[-1].as_py() and is_last_row_malformed:
            raise TruncatedLineError(line_numbers[-1])


@cache
def get_duckdb_connection() -> duckdb.DuckDBPyConnection:
    """Return the process's single-threaded DuckDB connection for parsing JSON."""
    return duckdb.connect(config={"threads": 1})


def _is_document_start(line: pa.Scalar, line_number: int) -> bool:
    if line_number > _MAX_DOCUMENT_START_LINE:
        return False
    return line.as_py().strip()[:2] in _DOCUMENT_PREFIXES


def _extract_columns(
    text: pa.Array, column_names: Sequence[str]
) -> tuple[dict[str, pa.Array], pa.Array]:
    """Extract `column_names` from the JSON lines `text`.

    All values are strings, so a column may be a number in one row and a string in the next.

    Returns:
        The columns that have any value, and a mask of the lines that are JSON objects.
    """
    # A dotted name is either a nested path or a single key that contains a dot.
    named_pointers = [
        (name, _build_json_pointer(keys))
        for name in column_names
        for keys in {(name,), tuple(name.split("."))}
    ]
    # The lines are validated even if no column is requested, which needs one placeholder pointer.
    pointers = [pointer for _, pointer in named_pointers] or ["/"]
    value_lists = (
        get_duckdb_connection()
        .from_arrow(pa.table({"line": text}))
        .select(f"try(json_extract_string(line, {duckdb.ConstantExpression(pointers)}))")
        .to_arrow_table()[0]
        .combine_chunks()
    )
    is_object = pc.and_kleene(value_lists.is_valid(), pc.match_substring_regex(text, r"^\s*\{"))
    columns: dict[str, pa.Array] = {}
    for index, (name, _) in enumerate(named_pointers):
        values = pc.list_element(value_lists, index)
        columns[name] = pc.coalesce(columns[name], values) if name in columns else values
    nonempty_columns = {
        name: values for name, values in columns.items() if values.null_count < len(values)
    }
    return nonempty_columns, is_object


def _build_json_pointer(keys: Sequence[str]) -> str:
    """Return the JSON Pointer (RFC 6901) for the nested `keys`."""
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _mark_excessive_nesting(text: pa.Array) -> np.ndarray:
    """Return a mask of the lines in `text` that nest deeper than `MAX_NESTING_DEPTH`."""
    # The length and the bracket count are cheap filters that exclude nearly every line.
    candidate_indices = np.flatnonzero(pc.binary_length(text).to_numpy() > 2 * MAX_NESTING_DEPTH)
    long_lines = text.take(candidate_indices)
    opening_counts = pc.add(
        pc.count_substring(long_lines, "{"), pc.count_substring(long_lines, "[")
    )
    candidate_indices = candidate_indices[opening_counts.to_numpy() > MAX_NESTING_DEPTH]

    bracket_text = pc.replace_substring_regex(
        text.take(candidate_indices), _NON_BRACKET_PATTERN, ""
    )
    bracket_sequences = bracket_text.cast(pa.binary()).to_pylist()
    is_too_deep = np.zeros(len(text), bool)
    for index, brackets in zip(candidate_indices, bracket_sequences, strict=True):
        # Setting this bit maps square brackets to curly ones.
        braces = np.frombuffer(brackets, np.uint8) | 0x20
        depth_changes = (braces == ord("{")).astype(np.int32) - (braces == ord("}"))
        is_too_deep[index] = depth_changes.cumsum().max(initial=0) > MAX_NESTING_DEPTH
    return is_too_deep
