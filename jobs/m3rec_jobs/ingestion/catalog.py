"""Read the item catalog. It is small and edited by hand, so any invalid row fails the run."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.column_parser import ColumnParser
from m3rec_jobs.ingestion.files import LogFile, find_files
from m3rec_jobs.ingestion.formats.reader import FileReader
from m3rec_jobs.ingestion.formats.records import MAX_EXCERPT_CHARS, FileRejectedError, Records
from m3rec_jobs.ingestion.mapping import ColumnMapping
from m3rec_jobs.ingestion.timestamps import to_game_days
from m3rec_schemas.config.logs import LogConfig
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.logs import CATALOG

MAX_REPORTED_ITEMS = 5

_DATE_COLUMNS = ("available_from", "available_until")
# Each limit of the supported year range, with a pattern for the four-digit years beyond it.
_OUT_OF_RANGE_YEAR_PATTERNS = {
    1990: r"(?:0\d\d|1[0-8]\d|19[0-8])\d",
    2099: r"(?:2[1-9]|[3-9]\d)\d\d",
}


def read_catalog(config: LogConfig) -> pa.Table:
    """Return the items of `config.catalog` as `CATALOG` rows, sorted by `item_id`.

    Identical rows are merged. The table is empty if `config` names no catalog.

    Raises:
        InputError: The catalog is empty, has an invalid row, or has conflicting rows for an item.
    """
    tables = [CATALOG.schema.empty_table()]
    files = find_files(config.catalog) if config.catalog else []
    for file in files:
        try:
            tables += _read_catalog_file(file, config)
        except (FileRejectedError, InputError) as error:
            raise InputError(f"cannot read the catalog {file.path}: {error}") from None
    items = pa.concat_tables(tables).group_by(CATALOG.schema.names, use_threads=False).aggregate([])
    if config.catalog and not len(items):
        raise InputError(f"the catalog {config.catalog} contains no items")
    if duplicate_ids := _find_duplicate_ids(items)[:MAX_REPORTED_ITEMS]:
        raise InputError(
            f"the catalog {config.catalog} has conflicting rows for item_id "
            f"{', '.join(map(repr, duplicate_ids.to_pylist()))}. Keep one row per item"
        )
    return items.sort_by("item_id")


def _find_duplicate_ids(items: pa.Table) -> pa.Array:
    id_counts = items["item_id"].value_counts()
    return id_counts.field("values").filter(pc.greater(id_counts.field("counts"), 1))


def _read_catalog_file(file: LogFile, config: LogConfig) -> list[pa.Table]:
    """Return one table per batch of `file`. Its id column may have the name used in the logs."""
    log_id_column = ColumnMapping(config).source_names.get("item_id", "item_id")
    column_names = list(dict.fromkeys([*CATALOG.schema.names, log_id_column]))
    tables = []
    for records in FileReader(file, config.encoding).iter_records(column_names):
        columns = dict(records.columns)
        if log_id_column in columns:
            columns.setdefault("item_id", columns[log_id_column])
        for name in _DATE_COLUMNS:
            if name in columns:
                columns[name] = _clamp_years(columns[name])
        tables.append(_parse_items(replace(records, columns=columns), config))
    return tables


def _parse_items(records: Records, config: LogConfig) -> pa.Table:
    """Return `records` as `CATALOG` rows, or raise `FileRejectedError` for the first bad row."""
    parser = ColumnParser(records, config)
    columns = {
        name: parser.parse_string_column(name) for name in ("item_id", "category", "creator_id")
    }
    parser.require_values("item_id", columns["item_id"])
    columns["name"] = parser.parse_string_column("name", max_bytes=None)
    columns["price"] = parser.parse_number_column("price")
    for name in _DATE_COLUMNS:
        columns[name] = to_game_days(parser.parse_timestamp_column(name), config.timezone)

    error_index = pc.index(parser.errors.is_valid(), True).as_py()
    if error_index >= 0:
        raw_text = records.get_raw_text(np.array([error_index]))[0].as_py()
        raise FileRejectedError(
            f"line {records.line_numbers[error_index]}: {parser.errors[error_index]}: "
            f"{raw_text[:MAX_EXCERPT_CHARS]}"
        )
    return pa.table(columns).select(CATALOG.schema.names).cast(CATALOG.schema)


def _clamp_years(dates: pa.Array) -> pa.Array:
    """Return `dates` as strings, with each unsupported year replaced by the nearest limit.

    Catalogs use sentinels such as 1900-01-01 and 9999-12-31 for an unbounded availability period.
    """
    text = dates.cast(pa.string())
    for limit_year, year_pattern in _OUT_OF_RANGE_YEAR_PATTERNS.items():
        year_first_pattern = rf"^{year_pattern}([-/])"
        year_last_pattern = rf"^(\d\d?[-/.]\d\d?[-/.]){year_pattern}\b"
        text = pc.replace_substring_regex(text, year_first_pattern, rf"{limit_year}\1")
        text = pc.replace_substring_regex(text, year_last_pattern, rf"\1 {limit_year}")
    return text
