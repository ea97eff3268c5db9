"""Parse timestamps of any supported type or format to UTC, and convert them to game days."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.dates import parse_dates
from m3rec_jobs.ingestion.values import parse_strings
from m3rec_schemas.config.logs import ParsingConfig

UTC_TIMESTAMP_TYPE = pa.timestamp("us", "UTC")
NAIVE_TIMESTAMP_TYPE = pa.timestamp("us")
MICROSECONDS_PER_SECOND = 1_000_000
MICROSECONDS_PER_DAY = 86_400 * MICROSECONDS_PER_SECOND

# A value outside the years 1990 to 2099 comes from an unset clock or is not a timestamp. Within
# that range, the magnitude of an epoch number determines its unit.
MIN_EPOCH_MICROSECONDS = 631_152_000 * MICROSECONDS_PER_SECOND  # inclusive
MAX_EPOCH_MICROSECONDS = 4_102_444_800 * MICROSECONDS_PER_SECOND  # exclusive
# Exclusive upper bounds for seconds, milliseconds and microseconds. The rest are nanoseconds.
_EPOCH_UNIT_BOUNDS = (10**11, 10**14, 10**17)

_CAST_PROBE_ROWS = 16

# Scientific notation needs seven digits: spreadsheets round to 1.7093E+12, which loses the time.
_EPOCH_PATTERN = r"^\d{9,19}(?:\.\d+)?$|^\d\.\d{6,}e\+?\d\d?$"
# Integers of 10, 13, 16 or 19 digits that start with 1, which cannot be compact datetimes.
_COMMON_EPOCH_PATTERN = r"^1(?:\d{3}){3,6}$"
_INT64_PATTERN = r"^(?:\d{1,18}|[1-8]\d{18})$"
_COMPACT_DATETIME_PATTERN = r"^(?:19|20)\d{12}$"  # YYYYMMDDhhmmss
_DATETIME_PATTERN = (
    r"^(?:[a-z]{3,9}day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
    r"(?P<date>\d{8}|\d{1,4}[-/. ]+(?:\d\d?|[a-z]{3,9})[-/., ]+\d{1,4}|[a-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)"
    r"(?:[.,](?P<fraction>\d{1,6})\d*)?)?)?(?:[ \x{202f}]?(?P<meridiem>[ap])m)?"
    r" ?(?P<zone>z|utc|gmt|(?:utc|gmt)?"
    r"(?P<offset_sign>[-+])(?P<offset_hours>\d\d?)(?::?(?P<offset_minutes>\d\d))??)?"
    r"(?:\[[\w/+-]+\])?)?$"
)


def parse_timestamps(values: pa.Array, config: ParsingConfig) -> pa.Array:
    """Parse `values` as UTC timestamps in microseconds. An invalid or out-of-range value is null.

    `values` may be dates, timestamps, epoch numbers or strings. A value without a time zone is
    interpreted in `config.timezone`.

    Raises:
        InputError: A date is ambiguous, and `config.date_order` is not set.
    """
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        timestamps = _convert_to_utc(values, config.timezone)
    elif pa.types.is_floating(values.type):
        timestamps = _parse_text(parse_strings(values), config)
    else:
        timestamps = _parse_text(values.cast(pa.string()), config)
    return _nullify_out_of_range(timestamps)


def to_game_days(timestamps: pa.Array, timezone: str) -> pa.Array:
    """Return the date in `timezone` of each of the UTC `timestamps`, as date32."""
    if timezone != "UTC":
        timestamps = pc.local_timestamp(timestamps.cast(pa.timestamp("us", timezone)))
    return timestamps.cast(NAIVE_TIMESTAMP_TYPE).cast(pa.date32())


def _nullify_out_of_range(timestamps: pa.Array, margin_microseconds: int = 0) -> pa.Array:
    microseconds = timestamps.cast(pa.int64())
    is_in_range = pc.and_(
        pc.greater_equal(microseconds, MIN_EPOCH_MICROSECONDS - margin_microseconds),
        pc.less(microseconds, MAX_EPOCH_MICROSECONDS + margin_microseconds),
    )
    return pc.if_else(is_in_range, timestamps, None)


def _convert_to_utc(values: pa.Array, timezone: str) -> pa.Array:
    """Convert the dates or timestamps `values` to UTC. Naive values are in `timezone`."""
    if getattr(values.type, "tz", None):
        return values.cast(UTC_TIMESTAMP_TYPE, safe=False)
    local_times = _nullify_out_of_range(
        values.cast(NAIVE_TIMESTAMP_TYPE, safe=False), margin_microseconds=MICROSECONDS_PER_DAY
    )
    # With these options, a time that daylight saving repeats or skips keeps its local date.
    timestamps = pc.assume_timezone(
        local_times, timezone, ambiguous="earliest", nonexistent="latest"
    )
    return timestamps.cast(UTC_TIMESTAMP_TYPE)


def _parse_text(text: pa.Array, config: ParsingConfig) -> pa.Array:
    """Parse the strings `text` with a single cast if possible, and otherwise with patterns.

    Most logs use one format throughout, and a cast is many times faster than a regular expression.
    """
    for target_type in (UTC_TIMESTAMP_TYPE, NAIVE_TIMESTAMP_TYPE, pa.int64()):
        try:
            # A failing cast of the whole array is slow, so probe a few rows first.
            text[:_CAST_PROBE_ROWS].cast(target_type)
            values = text.cast(target_type)
        except pa.ArrowInvalid:
            continue
        if target_type != pa.int64():
            return _convert_to_utc(values, config.timezone)
        if pc.all(pc.match_substring_regex(text, _COMMON_EPOCH_PATTERN)).as_py():
            return _convert_epoch_integers(values)
    return _parse_mixed_formats(text, config)


def _parse_mixed_formats(text: pa.Array, config: ParsingConfig) -> pa.Array:
    """Parse each of the strings `text` as either an epoch number or a formatted datetime."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    is_compact = pc.match_substring_regex(text, _COMPACT_DATETIME_PATTERN)
    is_epoch = pc.and_not(pc.match_substring_regex(text, _EPOCH_PATTERN), is_compact)
    # Insert the separators that `_DATETIME_PATTERN` requires into compact times.
    datetime_text = pc.replace_substring_regex(
        pc.if_else(is_epoch, None, text), r"^(\d{8})t?(\d\d)(\d\d)(\d\d)", r"\1t\2:\3:\4"
    )
    return pc.coalesce(
        _parse_epoch_text(pc.if_else(is_epoch, text, None)),
        _parse_datetime_text(datetime_text, config),
    )


def _parse_epoch_text(text: pa.Array) -> pa.Array:
    """Parse the epoch numbers in `text`: integers exactly, and the others through float64."""
    is_integer = pc.match_substring_regex(text, _INT64_PATTERN)
    exact_timestamps = _convert_epoch_integers(pc.if_else(is_integer, text, None).cast(pa.int64()))
    epochs = pc.if_else(is_integer, None, text).cast(pa.float64()).fill_null(0).to_numpy()
    microseconds_per_unit = np.select(
        [epochs < bound for bound in _EPOCH_UNIT_BOUNDS], [1e6, 1e3, 1], default=1e-3
    )
    microseconds = np.minimum(epochs * microseconds_per_unit, MAX_EPOCH_MICROSECONDS)
    rounded_timestamps = pa.array(
        np.rint(microseconds).astype(np.int64), UTC_TIMESTAMP_TYPE, mask=epochs == 0
    )
    return pc.coalesce(exact_timestamps, rounded_timestamps)


def _convert_epoch_integers(values: pa.Array) -> pa.Array:
    """Convert the int64 `values` to timestamps, inferring each unit from the magnitude."""
    epochs = values.fill_null(0).to_numpy()
    microseconds = np.select(
        [epochs < bound for bound in _EPOCH_UNIT_BOUNDS],
        [epochs * MICROSECONDS_PER_SECOND, epochs * 1000, epochs],
        default=epochs // 1000,
    )
    return pa.array(microseconds, UTC_TIMESTAMP_TYPE, mask=epochs == 0)


def _parse_datetime_text(text: pa.Array, config: ParsingConfig) -> pa.Array:
    """Parse the lowercase strings `text` with `_DATETIME_PATTERN`."""
    groups = pc.extract_regex(text, _DATETIME_PATTERN)
    epoch_day = _parse_epoch_days(_get_group(groups, "date"), config.date_order)
    hour = _parse_digits(_get_group(groups, "hour"))
    minute = _parse_digits(_get_group(groups, "minute"))
    second = _parse_digits(_get_group(groups, "second"))
    microsecond = _parse_digits(pc.utf8_rpad(_get_group(groups, "fraction"), 6, "0"))
    offset_hours = _parse_digits(_get_group(groups, "offset_hours"))
    offset_minutes = _parse_digits(_get_group(groups, "offset_minutes"))
    is_24_hour = _is_group_equal(groups, "meridiem", "")

    is_valid = np.where(is_24_hour, hour < 24, hour <= 12) & (minute < 60) & (second <= 60)
    is_valid &= (epoch_day != 0) & (offset_hours < 24) & (offset_minutes < 60)

    pm_hours = np.where(_is_group_equal(groups, "meridiem", "p"), 12, 0)
    hour = np.where(is_24_hour, hour, hour % 12 + pm_hours)
    offset_sign = np.where(_is_group_equal(groups, "offset_sign", "-"), -1, 1)
    total_offset_minutes = (offset_hours * 60 + offset_minutes) * offset_sign
    epoch_minutes = (epoch_day * 24 + hour) * 60 + minute - total_offset_minutes
    epoch_seconds = epoch_minutes * 60 + np.minimum(second, 59)  # a leap second counts as :59
    microseconds = epoch_seconds * MICROSECONDS_PER_SECOND + microsecond

    is_naive = _is_group_equal(groups, "zone", "")
    aware_timestamps = pa.array(microseconds, UTC_TIMESTAMP_TYPE, mask=~is_valid | is_naive)
    naive_timestamps = pa.array(microseconds, NAIVE_TIMESTAMP_TYPE, mask=~is_valid | ~is_naive)
    return pc.coalesce(aware_timestamps, _convert_to_utc(naive_timestamps, config.timezone))


def _parse_epoch_days(date_text: pa.Array, date_order: str | None) -> np.ndarray:
    """Return `date_text` as days since 1970, or 0 if invalid. Each distinct date is parsed once."""
    encoded_text = date_text.dictionary_encode()
    dates = parse_dates(encoded_text.dictionary.to_pylist(), date_order).take(encoded_text.indices)
    return dates.cast(pa.int32()).fill_null(0).to_numpy().astype(np.int64)


def _get_group(groups: pa.Array, name: str) -> pa.Array:
    """Return the capture group `name` of each row, or an empty string if it did not match."""
    return pc.struct_field(groups, name).fill_null("")


def _is_group_equal(groups: pa.Array, name: str, value: str) -> np.ndarray:
    return pc.equal(_get_group(groups, name), value).to_numpy(zero_copy_only=False)


def _parse_digits(digits: pa.Array) -> np.ndarray:
    """Return the strings `digits` as int64. An empty string is 0."""
    return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()
