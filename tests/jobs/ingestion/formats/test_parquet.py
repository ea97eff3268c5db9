"""Reading Parquet log files."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq


def test_read_parquet_supports_int96_struct_dictionary_and_map_columns(log_directory):
    timestamp = datetime(2024, 3, 1, 12, tzinfo=UTC)
    rows = pa.table(
        {
            "TS": pa.array([timestamp], pa.timestamp("ns", "UTC")),
            "user": [{"id": 7}],
            "event": pa.array(["play"]).dictionary_encode(),
            "properties": pa.array([[("item", "x")]], pa.map_(pa.string(), pa.string())),
            "level": [3],
        }
    )
    pq.write_table(rows, log_directory.logs / "a.parquet", use_deprecated_int96_timestamps=True)
    (event,) = log_directory.ingest_events(
        columns={"player_id": "user.id", "item_id": "properties.item"},
        series={"level": "last"},
        timezone="Asia/Tokyo",
    )
    assert event["ts"] == timestamp
    assert event["player_id"] == "7"
    assert event["item_id"] == "x"
    assert event["series"] == [("level", 3)]
