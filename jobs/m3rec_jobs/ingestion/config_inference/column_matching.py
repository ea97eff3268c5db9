"""Match the source columns of a sample to canonical columns, by name and by value."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.config_inference.samples import ColumnSamples
from m3rec_jobs.ingestion.mapping import normalize_column_name
from m3rec_jobs.ingestion.timestamps import parse_timestamps
from m3rec_jobs.ingestion.values import parse_numbers
from m3rec_schemas.config.logs import NUMERIC_COLUMNS, ParsingConfig

DATE_ORDERS = ("day_first", "month_first")
DECIMAL_SEPARATORS = ("point", "comma")

_PLAYER_NOUNS = "player|user|customer|account|member|gamer|character|buyer|profile"
_ITEM_NOUNS = "item|product|sku|stock|article|content|asset|map|level|game|app|offer|bundle|post"

NAME_PATTERNS = {
    "ts": ("ts", "(event|client)?(timestamp|time|ts|datetime)(utc|ms)?", ".*(time|at|ts)", ".*"),
    "player_id": (
        "playerid",
        f"({_PLAYER_NOUNS})(id|uid|uuid|no|key)?",
        "u?uid|pid|(distinct|device)id",
    ),
    "event": ("event", "event(name|type)", "(action|activity)(name|type)?", "type|kind|verb"),
    "friend_id": ("friendid", f"friend|(friend|other|target|to)({_PLAYER_NOUNS})(id)?"),
    "item_id": (
        "itemid",
        *(f"{noun}(id|code|sku|key)" for noun in _ITEM_NOUNS.split("|")),
        "item|product|sku|map|game",
        "(item|product)name|targetid",
    ),
    "category": ("category", "(item|product)(category|type)|category(id|name)|genre"),
    "quantity": ("quantity", "qty|units"),
    "amount": (
        "amount",
        "(line)?total(price|amount)?|revenue|spend|amount.+",
        "(unit|item)?price.*",
    ),
    "event_id": ("eventid", "(event(uu)?|insert|message)id|uuid"),
}
"""For each canonical column, patterns for a normalized source column name, most likely first."""


def match_columns(samples: ColumnSamples) -> dict[str, list[str]]:
    """Return the candidate source columns in `samples` of each canonical column, best first.

    The best candidate is not considered for later canonical columns. A source column that has the
    canonical name is the only candidate.
    """
    candidates_by_column = {}
    unassigned_names = [name for name, values in samples.items() if len(values)]
    for canonical_column, patterns in NAME_PATTERNS.items():
        ranks = {
            name: rank
            for name in unassigned_names
            if (rank := _rank_name(name, patterns)) is not None
        }
        candidates = [
            name
            for name in sorted(ranks, key=ranks.__getitem__)
            if _has_compatible_values(canonical_column, samples[name])
        ]
        if not candidates:
            continue
        if normalize_column_name(candidates[0]) == normalize_column_name(canonical_column):
            candidates = candidates[:1]
        candidates_by_column[canonical_column] = candidates
        unassigned_names.remove(candidates[0])
    return candidates_by_column


def try_parse_timestamps(values: pa.Array, date_order: str) -> pa.Array:
    """Parse `values` as timestamps with `date_order`. An invalid value is null."""
    return parse_timestamps(values, ParsingConfig.model_validate({"date_order": date_order}))


def try_parse_numbers(values: pa.Array, decimal: str) -> pa.Array:
    """Parse `values` as numbers with the separator `decimal`. An invalid value is null."""
    numbers = parse_numbers(values, decimal, is_decimal_comma_likely=False)
    return pc.if_else(pc.is_inf(numbers), None, numbers)


def _rank_name(name: str, patterns: Sequence[str]) -> tuple[int, int] | None:
    """Return the index of the first of `patterns` that matches `name`, and the depth of `name`.

    Any suffix of a nested path may match: `user.id` as `userid`, and `payload.item_id` as `itemid`.
    Text in parentheses is ignored.
    """
    keys = [re.sub(r"\(.*\)", "", normalize_column_name(key)) for key in name.split(".")]
    suffixes = ["".join(keys[start:]) for start in range(len(keys))]
    for pattern_index, pattern in enumerate(patterns):
        if any(re.fullmatch(pattern, suffix) for suffix in suffixes):
            return pattern_index, len(keys)
    return None


def _has_compatible_values(canonical_column: str, values: pa.Array) -> bool:
    """Return whether at least half of `values` are valid for `canonical_column`."""
    if canonical_column == "ts":
        invalid_count = min(
            try_parse_timestamps(values, date_order).null_count for date_order in DATE_ORDERS
        )
    elif canonical_column in NUMERIC_COLUMNS:
        invalid_count = min(
            try_parse_numbers(values, decimal).null_count for decimal in DECIMAL_SEPARATORS
        )
    elif canonical_column == "event_id":
        invalid_count = len(values) - len(values.unique())
    else:
        invalid_count = 0
    return invalid_count <= len(values) / 2
