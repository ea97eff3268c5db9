"""Infer the `columns`, `date_order` and `decimal` settings from samples of the log files."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.config_inference.column_matching import (
    DATE_ORDERS,
    DECIMAL_SEPARATORS,
    NAME_PATTERNS,
    match_columns,
    try_parse_numbers,
    try_parse_timestamps,
)
from m3rec_jobs.ingestion.config_inference.presets import VENDOR_PRESETS
from m3rec_jobs.ingestion.config_inference.samples import ColumnSamples
from m3rec_jobs.ingestion.files import LogFile, parse_date_from_name
from m3rec_jobs.ingestion.mapping import is_column_name, normalize_column_name
from m3rec_schemas.config.logs import NUMERIC_COLUMNS, REQUIRED_COLUMNS

MAX_LISTED_ALTERNATIVES = 3
MAX_LISTED_COLUMNS = 60

type _MatchedSources = dict[str, dict[str, str]]
"""For each canonical column, the source columns matched in any file, by normalized name."""


@dataclass
class InferredColumns:
    """The result of column inference."""

    columns: dict[str, str] = field(default_factory=dict)
    """The `columns` setting."""
    vendor: str | None = None
    """The vendor whose preset supplied `columns`, if any."""
    parsing_settings: dict[str, str] = field(default_factory=dict)
    """The parsing settings that the sampled values determine."""
    assumed_settings: dict[str, str] = field(default_factory=dict)
    """The ambiguous parsing settings, each with a provisional value for profiling the logs."""
    warnings: list[str] = field(default_factory=list)
    series_candidates: list[str] = field(default_factory=list)
    """The unmatched numeric source columns, which could be used as `series`."""


def infer_columns(
    samples_by_file: dict[LogFile, ColumnSamples], overrides: dict[str, str]
) -> InferredColumns:
    """Infer the columns from `samples_by_file`. `overrides` holds the user's `--column` values."""
    samples = _merge_samples(samples_by_file.values())
    for preset in VENDOR_PRESETS:
        if preset.signature_columns <= samples.keys():
            return InferredColumns(columns=preset.columns | overrides, vendor=preset.vendor)

    matched_sources, warnings = _match_sources(samples_by_file.values(), overrides)
    columns = {
        canonical_column: _build_source_expression(list(sources.values()))
        for canonical_column, sources in matched_sources.items()
        if sources
    }
    if "event" not in columns and "event" not in overrides:
        columns["event"] = _choose_event_path_column(list(samples_by_file))
        warnings.append("No column matches event, so the event name is read from the file path.")
    columns |= overrides
    warnings += [
        f"No column matches {canonical_column}. Run init again with "
        f"`--column {canonical_column}=NAME`. "
        f"The columns are: {', '.join(list(samples)[:MAX_LISTED_COLUMNS])}."
        for canonical_column in REQUIRED_COLUMNS
        if canonical_column not in columns
    ]

    inferred = InferredColumns(columns=columns, warnings=warnings)
    if "amount" not in overrides and "quantity" in columns:
        _convert_unit_price_to_total(inferred)
    timestamps = _collect_values(["ts"], samples, matched_sources, overrides)
    _infer_parsing_setting(inferred, "date_order", DATE_ORDERS, timestamps, try_parse_timestamps)
    numbers = _collect_values(NUMERIC_COLUMNS, samples, matched_sources, overrides)
    if pc.any(pc.match_substring(numbers, ",")).as_py():
        _infer_parsing_setting(inferred, "decimal", DECIMAL_SEPARATORS, numbers, try_parse_numbers)
    inferred.series_candidates = _find_series_candidates(samples, matched_sources)
    return inferred


def _merge_samples(file_samples: Iterable[ColumnSamples]) -> ColumnSamples:
    merged_samples: ColumnSamples = {}
    for samples in file_samples:
        for name, values in samples.items():
            merged_samples[name] = pa.concat_arrays([merged_samples.get(name, values[:0]), values])
    return merged_samples


def _match_sources(
    file_samples: Iterable[ColumnSamples], overrides: dict[str, str]
) -> tuple[_MatchedSources, list[str]]:
    """Return the best matches of all files, and a warning for each match that has alternatives."""
    matched_sources: _MatchedSources = {canonical_column: {} for canonical_column in NAME_PATTERNS}
    warnings = []
    for samples in file_samples:
        for canonical_column, (source, *alternatives) in match_columns(samples).items():
            matched_sources[canonical_column].setdefault(normalize_column_name(source), source)
            if alternatives and canonical_column not in overrides:
                warnings.append(
                    f"{canonical_column} is read from {source}, but also matches "
                    f"{' or '.join(alternatives[:MAX_LISTED_ALTERNATIVES])}."
                )
    return matched_sources, list(dict.fromkeys(warnings))


def _build_source_expression(source_names: list[str]) -> str:
    """Return the `columns` value that reads the first non-null column among `source_names`."""
    if len(source_names) > 1:
        return f"coalesce({', '.join(map(_quote_sql_name, source_names))})"
    (name,) = source_names
    return name if is_column_name(name) else f"`{name}`"


def _quote_sql_name(name: str) -> str:
    """Quote `name` in backticks, unless it is a plain identifier or is already quoted."""
    return name if re.fullmatch(r"[a-zA-Z_.]+|`.*`", name) else f"`{name}`"


def _choose_event_path_column(files: list[LogFile]) -> str:
    """Return `_folder` if `files` are in several directories named like events, else `_name`."""
    directories = {str(file.get_path_value("_folder")) for file in files}
    are_event_names = all(
        re.match(r"[^\W\d][^=]*$", directory) and not parse_date_from_name(directory)
        for directory in directories
    )
    return "_folder" if len(directories) > 1 and are_event_names else "_name"


def _convert_unit_price_to_total(inferred: InferredColumns) -> None:
    """Multiply `amount` by `quantity` if its source is a unit price, or warn if it may be one."""
    price_source = inferred.columns.get("amount", "")
    normalized_source = normalize_column_name(price_source)
    if re.search("(unit|item)price|price(each|per)", normalized_source):
        price_sql = _convert_source_to_sql(price_source)
        quantity_sql = _convert_source_to_sql(inferred.columns["quantity"])
        inferred.columns["amount"] = f"{price_sql} * coalesce({quantity_sql}, 1)"
    elif "price" in normalized_source and "total" not in normalized_source:
        inferred.warnings.append(
            f"amount must be the line total. If {price_source} is a unit price, multiply it by "
            "quantity."
        )


def _convert_source_to_sql(source: str) -> str:
    return _quote_sql_name(source) if is_column_name(source) else source


def _collect_values(
    canonical_columns: Iterable[str],
    samples: ColumnSamples,
    matched_sources: _MatchedSources,
    overrides: dict[str, str],
) -> pa.Array:
    """Concatenate the `samples` of the matched and overriding sources of `canonical_columns`."""
    normalized_names: set[str] = set()
    for canonical_column in canonical_columns:
        normalized_names.update(matched_sources[canonical_column])
        if canonical_column in overrides:
            normalized_names.add(normalize_column_name(overrides[canonical_column].strip("`")))
    arrays = [
        values
        for name, values in samples.items()
        if normalize_column_name(name) in normalized_names
    ]
    return pa.concat_arrays([pa.array([], pa.string()), *arrays])


def _infer_parsing_setting(
    inferred: InferredColumns,
    setting: str,
    options: tuple[str, str],
    values: pa.Array,
    parse_values: Callable[[pa.Array, str], pa.Array],
) -> None:
    """Set `setting` in `inferred` to whichever of `options` lets more of `values` be parsed.

    If both parse equally many but give different results, assume the first and add a warning.
    """
    first_option, second_option = options
    first_result = parse_values(values, first_option)
    second_result = parse_values(values, second_option)
    if first_result.null_count < second_result.null_count:
        inferred.parsing_settings[setting] = first_option
    elif first_result.null_count > second_result.null_count:
        inferred.parsing_settings[setting] = second_option
    elif first_result != second_result:
        inferred.assumed_settings[setting] = first_option
        inferred.warnings.append(
            f"The value format is ambiguous: set {setting} to {first_option} or {second_option}."
        )


def _find_series_candidates(samples: ColumnSamples, matched_sources: _MatchedSources) -> list[str]:
    """Return the unmatched columns that hold only numbers, and are neither ids nor timestamps."""
    matched_names = {name for sources in matched_sources.values() for name in sources}
    candidates = []
    for name, values in samples.items():
        normalized_name = normalize_column_name(name)
        if normalized_name in matched_names or normalized_name.endswith("id") or not len(values):
            continue
        is_numeric = not try_parse_numbers(values, "point").null_count
        if is_numeric and try_parse_timestamps(values, "day_first").null_count:
            candidates.append(name)
    return candidates
