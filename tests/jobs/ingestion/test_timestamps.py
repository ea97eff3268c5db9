"""Parsing timestamps, and converting them to game days."""

import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m3rec_jobs.ingestion.timestamps import parse_timestamps, to_game_days
from m3rec_schemas.config.logs import ParsingConfig
from m3rec_schemas.errors import InputError
from tests.support.log_directory import make_event

TIMEZONE_NAMES = st.sampled_from(
    ["UTC", "Asia/Shanghai", "America/New_York", "America/Sao_Paulo", "Australia/Lord_Howe"]
)
TIMESTAMPS = st.datetimes(datetime(1990, 1, 3), datetime(2037, 1, 1), timezones=st.just(UTC))
NANOSECONDS_PER_UNIT = st.sampled_from([10**9, 10**6, 1000, 1])
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_values(values, **parsing_settings):
    """Parse `values`. For strings, also assert that the fast path and the slow path agree."""
    config = ParsingConfig(**parsing_settings)
    timestamps = parse_timestamps(pa.array(values), config).to_pylist()
    if isinstance(values[0], str):
        # One invalid value forces the whole batch onto the slow path.
        slow_path_timestamps = parse_timestamps(pa.array([*values, "?"]), config).to_pylist()
        assert slow_path_timestamps[:-1] == timestamps
    return timestamps


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-03-01T12:30:45Z", "2024-03-01 12:30:45"),
        ("2024-03-01T12:30:45.1234567Z", "2024-03-01 12:30:45.123456"),
        ("2024-03-01T12:30:45,5-0330", "2024-03-01 16:00:45.5"),
        ("2024-03-01 12:30:45 +05:45", "2024-03-01 06:45:45"),
        ("2024-03-01 12:30:45+02", "2024-03-01 10:30:45"),
        ("2024-03-01 12:30:45.25 UTC", "2024-03-01 12:30:45.25"),
        ("2024-03-01T12:30:45+01:00[Europe/Paris]", "2024-03-01 11:30:45"),
        ("2016-12-31T23:59:60Z", "2016-12-31 23:59:59"),
        ("20240301T123045Z", "2024-03-01 12:30:45"),
        ("Fri, 01 Mar 2024 12:30:45 GMT", "2024-03-01 12:30:45"),
        ("1709296245", "2024-03-01 12:30:45"),
        ("1709296245.25", "2024-03-01 12:30:45.25"),
        ("1709296245250.0", "2024-03-01 12:30:45.25"),
        ("1709296245123456789", "2024-03-01 12:30:45.123456"),
        # The remaining values have no time zone, and are interpreted in Asia/Shanghai.
        (" 2024-03-01 12:30 ", "2024-03-01 04:30"),
        ("2024-03-01", "2024-02-29 16:00"),
        ("20240301", "2024-02-29 16:00"),
        ("20240301123045", "2024-03-01 04:30:45"),
        ("2024/3/1 9:05", "2024-03-01 01:05"),
        ("13.03.2024 12:30", "2024-03-13 04:30"),
        ("3/13/24 12:30 AM", "2024-03-12 16:30"),
        ("March 1, 2024 1:30 pm", "2024-03-01 05:30"),
        ("01-Mar-24", "2024-02-29 16:00"),
        ("03/03/2024", "2024-03-02 16:00"),
    ],
)
def test_parse_timestamps_supports_text_format(text, expected):
    expected_timestamp = datetime.fromisoformat(expected + "Z")
    assert parse_values([text], timezone="Asia/Shanghai") == [expected_timestamp]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "0",
        "-1709296245",
        "45352.5",
        "99999999999999999999",
        "1e99",
        "12:30",
        "2024-02-30",
        "2024-13-01",
        "2024-03-01 25:00",
        "2024-03-01 13:00 pm",
        "0001-01-01",
        "1970-01-01T00:00:00Z",
        "9999-12-31",
        "2024-03-01 12:00 PST",
        "1.7093E+12",
    ],
)
def test_parse_timestamps_returns_null_for_invalid_text(text):
    assert parse_values([text]) == [None]


def test_parse_timestamps_raises_for_ambiguous_date_order():
    with pytest.raises(InputError, match=r"01/02/2024.*date_order"):
        parse_values(["01/02/2024"])
    with pytest.raises(InputError, match="date_order"):
        parse_values(["13/02/2024", "02/13/2024"])


def test_parse_timestamps_uses_configured_or_inferred_date_order():
    assert parse_values(["01/02/2024"], date_order="day_first")[0].month == 2
    assert parse_values(["01/02/2024"], date_order="month_first")[0].month == 1
    assert parse_values(["01/02/2024", "13/02/2024"])[0].month == 2
    assert parse_values(["13/02/2024"], date_order="month_first") == [None]


def test_parse_timestamps_supports_timestamp_and_numeric_columns():
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    epoch_seconds = noon.timestamp()
    epoch_nanoseconds = int(epoch_seconds) * 10**9 + 999
    config = ParsingConfig(timezone="America/New_York")

    aware_values = pa.array([epoch_nanoseconds], pa.timestamp("ns", "Asia/Tokyo"))
    assert parse_timestamps(aware_values, config).to_pylist() == [noon]
    naive_values = pa.array([epoch_nanoseconds], pa.timestamp("ns"))
    assert parse_timestamps(naive_values, config).to_pylist() == [noon + timedelta(hours=5)]

    assert parse_values([epoch_seconds]) == [noon]
    assert parse_values([int(epoch_seconds) * 1000]) == [noon]
    assert parse_values([epoch_seconds * 1e6 + 1]) == [noon + timedelta(microseconds=1)]


@pytest.mark.parametrize(
    ("timezone_name", "local_time"),
    [
        ("America/Sao_Paulo", "2018-11-04"),  # this midnight was skipped
        ("America/Sao_Paulo", "2019-02-16 23:30"),  # this time occurred twice
        ("America/New_York", "2024-03-10 02:30"),
        ("America/New_York", "2024-11-03 23:59:59"),
    ],
)
def test_to_game_days_keeps_local_date_across_daylight_saving(timezone_name, local_time):
    timestamps = parse_timestamps(pa.array([local_time]), ParsingConfig(timezone=timezone_name))
    expected_day = date.fromisoformat(local_time[:10])
    assert to_game_days(timestamps, timezone_name).to_pylist() == [expected_day]


def test_ingest_ignores_system_timezone(log_directory, monkeypatch):
    log_directory.write_file("a.csv", [make_event("a") | {"ts": "2024-03-01 23:30"}])
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Kiritimati")
        time.tzset()
        (event,) = log_directory.ingest_events(timezone="America/New_York")
    time.tzset()
    assert event["ts"] == datetime(2024, 3, 2, 4, 30, tzinfo=UTC)
    assert event["day"] == date(2024, 3, 1)


@given(st.lists(TIMESTAMPS, min_size=1), st.integers(-720, 840), TIMEZONE_NAMES)
def test_iso_timestamps_and_game_days_match_python(timestamps, offset_minutes, timezone_name):
    offset = timezone(timedelta(minutes=offset_minutes))
    texts = [timestamp.astimezone(offset).isoformat() for timestamp in timestamps]
    assert parse_values(texts) == timestamps

    days = to_game_days(parse_timestamps(pa.array(texts), ParsingConfig()), timezone_name)
    game_zone = ZoneInfo(timezone_name)
    assert days.to_pylist() == [timestamp.astimezone(game_zone).date() for timestamp in timestamps]


@given(
    TIMESTAMPS,
    TIMEZONE_NAMES,
    st.sampled_from(["%Y-%m-%d %H:%M:%S.%f", "%d %b %Y %I:%M:%S.%f %p"]),
)
def test_naive_timestamps_match_python(timestamp, timezone_name, time_format):
    local_time = timestamp.astimezone(ZoneInfo(timezone_name)).replace(fold=0)
    text = local_time.strftime(time_format)
    assert parse_values([text], timezone=timezone_name) == [local_time.astimezone(UTC)]


@given(st.lists(st.tuples(TIMESTAMPS, NANOSECONDS_PER_UNIT), min_size=1))
def test_parse_timestamps_supports_mixed_epoch_units(timestamps_and_units):
    epochs = []
    expected_timestamps = []
    for timestamp, nanoseconds_per_unit in timestamps_and_units:
        nanoseconds = (timestamp - EPOCH) // timedelta(microseconds=1) * 1000
        epoch = nanoseconds // nanoseconds_per_unit
        truncated_microseconds = epoch * nanoseconds_per_unit // 1000
        epochs.append(epoch)
        expected_timestamps.append(EPOCH + timedelta(microseconds=truncated_microseconds))
    assert parse_values(epochs) == expected_timestamps
    assert parse_values(list(map(str, epochs))) == expected_timestamps


@settings(max_examples=400)
@given(
    timestamp=TIMESTAMPS,
    start=st.integers(0, 32),
    length=st.integers(0, 9),
    noise=st.text("0123456789-+:./ TZe,\n٣", max_size=4),
)
def test_corrupted_timestamps_never_crash_or_differ_from_python(timestamp, start, length, noise):
    iso_text = timestamp.isoformat()
    text = iso_text[:start] + noise + iso_text[start + length :]
    with suppress(InputError):
        (actual,) = parse_values([text])
        has_iso_layout = text[10:11] == "T" and text[13:14] == ":"
        if actual and has_iso_layout:
            with suppress(ValueError):
                expected = datetime.fromisoformat(text)
                assert actual == expected.replace(tzinfo=expected.tzinfo or UTC)
