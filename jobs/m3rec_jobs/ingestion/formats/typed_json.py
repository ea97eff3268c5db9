"""Parse JSON records into typed, nested columns, as input for Spark SQL expressions."""

import json
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.formats.jsonl import get_duckdb_connection
from m3rec_jobs.ingestion.formats.records import Records

# An object's integer value of 19 or more digits, which may overflow 64 bits.
_LONG_INTEGER_PATTERN = r'([^\\]"\s*:\s*)(\d{19,})(\s*[,}])'
# Replacements for the DuckDB types that Spark lacks. None drops the field.
_TYPE_REPLACEMENTS = {"NULL": None, "JSON": "VARCHAR", "UBIGINT": "BIGINT", "HUGEINT": "BIGINT"}


def parse_typed_columns(records: Records, identifiers: list[str]) -> dict[str, pa.Array]:
    """Return the top-level keys of the JSON `records` as columns, with inferred types.

    At every depth, only the keys that match one of `identifiers` are kept, ignoring case. The
    columns are named as in `identifiers`, and are null in the rows that have an error.
    """
    raw_text = records.get_raw_text(np.arange(len(records.line_numbers)))
    text = pc.if_else(records.errors.is_null(), raw_text, None)
    # Quoting keeps long integers exact.
    text = pc.replace_substring_regex(text, _LONG_INTEGER_PATTERN, r'\1"\2"\3')
    lines = get_duckdb_connection().from_arrow(pa.table({"line": text}))
    ((structure_json,),) = lines.aggregate("json_group_structure(line::JSON)").fetchall()

    identifier_by_key = {identifier.lower(): identifier for identifier in identifiers}
    structure = _prune_structure(json.loads(structure_json), set(identifier_by_key))
    if not isinstance(structure, dict):
        return {}
    structure_literal = duckdb.ConstantExpression(json.dumps(structure))
    typed_rows = lines.select(f"json_transform(line, {structure_literal})")
    rows = typed_rows.to_arrow_table()[0].combine_chunks()
    return {
        identifier_by_key[key.lower()]: pc.struct_field(rows, [index])
        for index, key in enumerate(structure)
    }


def _prune_structure(structure: Any, lowercase_keys: set[str]) -> Any:
    """Return the DuckDB JSON `structure` with only `lowercase_keys`, or None if nothing remains."""
    if isinstance(structure, dict):
        # Spark's names are case-insensitive, so keep one of the keys that differ only in case.
        keys = {key.lower(): key for key in sorted(structure) if key.lower() in lowercase_keys}
        fields = {key: _prune_structure(structure[key], lowercase_keys) for key in keys.values()}
        return {key: field_type for key, field_type in fields.items() if field_type} or None
    if isinstance(structure, list):
        element_type = _prune_structure(structure[0], lowercase_keys)
        return [element_type] if element_type else None
    return _TYPE_REPLACEMENTS.get(structure, structure)
