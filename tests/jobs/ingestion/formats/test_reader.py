"""Format detection, path columns and file rejection, across all formats."""

import json
import os
import threading

import pytest

from m3rec_jobs.ingestion.formats.records import FILE_CHANGED_MESSAGE
from tests.support.log_directory import make_event

UNUSUAL_IDS = [
    "007",
    "1e5",
    "NA",
    "null",
    "12345678901234567890",
    "玩家",
    "لاعب",
    "🎮",
    "=1+1",
    " x",
    "1.0",
]


def test_reader_preserves_ids_in_every_format(log_directory):
    file_names = [
        "a.csv",
        "b.csv.gz",
        "c.jsonl",
        "d.json.gz",
        "e.parquet",
        "f.parquet.gz",
        "g/000001",
    ]
    for day, file_name in enumerate(file_names, 1):
        rows = [make_event(value, day, value, hour) for hour, value in enumerate(UNUSUAL_IDS)]
        log_directory.write_file(file_name, rows)
    events = log_directory.ingest_events()
    expected_ids = UNUSUAL_IDS * len(file_names)
    assert [event["player_id"] for event in events] == expected_ids
    assert [event["item_id"] for event in events] == expected_ids


def test_reader_accepts_differing_columns_and_adds_partition_columns(log_directory):
    row = {"ts": "2024-03-01", "player_id": "ann"}
    log_directory.write_file("event=play/dt=1/a.csv", [row])
    log_directory.write_file("event=buy%20now/dt=1/a.csv", [row])
    log_directory.write_file("event=zap/a.jsonl", [row | {"amount": 2}, row | {"item_id": "x"}])
    for ignored_name in ("_SUCCESS", ".a.csv.crc", "b.csv.tmp", "_temporary/c.csv", "README.md"):
        log_directory.write_file(ignored_name, "not a log")
    events = log_directory.ingest_events()
    assert [(event["event"], event["item_id"], event["amount"]) for event in events] == [
        ("buy now", None, None),
        ("play", None, None),
        ("zap", "x", None),
        ("zap", None, 2),
    ]
    assert len(log_directory.read_log_files()) == 3


def test_reader_decodes_csv_with_encoding_setting(log_directory):
    content = "ts\tplayer_id\tevent\n2024-03-01\tzoë\tplay\n".encode("utf-16")
    log_directory.write_file("a.csv", content)
    assert "encoding" in log_directory.get_rejection_cause()
    assert log_directory.ingest_events(encoding="utf-16")[0]["player_id"] == "zoë"


@pytest.mark.parametrize("file_name", ["a.jsonl", "a.csv", "a.jsonl.gz", "a.parquet"])
def test_reader_rejects_truncated_file_until_complete(log_directory, file_name):
    path = log_directory.write_file(file_name, [make_event(str(index)) for index in range(50)])
    complete_content = path.read_bytes()
    path.write_bytes(complete_content[:-15])
    os.utime(path, (0, 0))
    cause = log_directory.get_rejection_cause()
    assert "truncated or corrupt" in cause or "ends in the middle of line 5" in cause
    assert log_directory.read_events() == []

    path.write_bytes(complete_content)
    os.utime(path, (0, 0))
    assert len(log_directory.ingest_events()) == 50


def test_reader_rejects_file_that_is_being_written(log_directory):
    path = log_directory.write_file("a.jsonl", [make_event("a")])
    stop_requested = threading.Event()

    def append_row():
        with path.open("a") as file:
            print(json.dumps(make_event("b")), file=file)

    def append_rows_until_stopped():
        while not stop_requested.wait(0.02):
            append_row()

    append_row()
    writer_thread = threading.Thread(target=append_rows_until_stopped)
    writer_thread.start()
    try:
        cause = log_directory.get_rejection_cause()
    finally:
        stop_requested.set()
        writer_thread.join()
    assert cause == FILE_CHANGED_MESSAGE
    assert "still being written" in cause


REJECTED_FILES = {
    "json_document": ("a.json", '[\n{"ts": 1}\n]\n', "one object per line"),
    "no_header": ("a.csv", "when,who\n1,2\n", "no header row contains any of the columns"),
    "missing_column": (
        "a.csv",
        "ts,uid,event\n1,2,3\n",
        "no column for player_id, among ts, uid, event",
    ),
    "duplicate_column": (
        "a.csv",
        "ts,player_id,event,TS,Event ,event\n1,2,3,4,5,6\n",
        "2 columns named 'event'",
    ),
    "ambiguous_date": ("a.csv", "ts,player_id,event\n01/02/2024,a,b\n", "date_order"),
    "too_many_columns": ("a.csv", "ts," * 2000 + "\n", "1,000 columns"),
    "list_as_id": ("a.parquet", [make_event(["a"])], "item_id cannot be parsed"),
}


@pytest.mark.parametrize(
    ("file_name", "content", "expected_cause"), REJECTED_FILES.values(), ids=REJECTED_FILES
)
def test_rejection_names_its_cause(log_directory, file_name, content, expected_cause):
    log_directory.write_file(file_name, content)
    assert expected_cause in log_directory.get_rejection_cause()
