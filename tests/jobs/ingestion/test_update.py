import signal
import subprocess
import sys
from datetime import date

from m3rec_jobs.event_store.erasure import erase_player_events
from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.event_store.views import read_events
from m3rec_jobs.ingestion import update
from m3rec_jobs.ingestion.file_ingestor import FileIngestor
from m3rec_schemas.tables.logs import EVENTS
from tests.support.log_directory import make_event, make_hourly_events, sort_item_ids

# Ingests the game in the directory `sys.argv[1]`, and kills itself in the segment of March 2.
KILLED_INGEST_SCRIPT = """
import os
import signal
import sys
from pathlib import Path

from m3rec_jobs.event_store.segments import TableWriter
from m3rec_jobs.event_store.store import EventStore
from m3rec_jobs.ingestion.files import list_log_files
from m3rec_jobs.ingestion.update import ingest_files
from tests.conftest import create_run_context

write_rows = TableWriter.write_rows

def write_rows_and_kill_process(writer, rows):
    write_rows(writer, rows)
    if any(day.day == 2 for day in writer.day_bounds):
        os.kill(os.getpid(), signal.SIGKILL)

TableWriter.write_rows = write_rows_and_kill_process
context = create_run_context(Path(sys.argv[1]))
store = EventStore(context.warehouse)
with store.acquire_lock():
    ingest_files(context, store.load_manifest(), list_log_files(context.game))
"""


def test_ingest_files_reads_only_new_files_and_assigns_late_events_to_their_day(
    log_directory, monkeypatch
):
    log_directory.write_file("1.csv", [make_event("a", 1)])
    log_directory.ingest_events()
    log_directory.write_file("2.csv", [make_event("b", 2), make_event("late", 1, hour=13)])
    read_file_names = []
    ingest_file = FileIngestor.ingest_file

    def record_and_ingest_file(ingestor, file, segment_id):
        read_file_names.append(file.name)
        return ingest_file(ingestor, file, segment_id)

    monkeypatch.setattr(FileIngestor, "ingest_file", record_and_ingest_file)
    assert log_directory.ingest_item_ids(day=date(2024, 3, 1)) == ["a", "late"]
    assert log_directory.ingest_item_ids() == ["a", "late", "b"]
    assert read_file_names == ["2.csv"]


def test_ingest_files_deduplicates_identical_files_but_not_identical_rows(log_directory):
    log_directory.write_file("a.csv", [make_event("a"), make_event("a")])
    log_directory.ingest_events()
    log_directory.write_file("again/a.csv.gz", [make_event("a"), make_event("a")])
    log_directory.write_file("b.csv", [make_event("a"), make_event("b")])
    assert log_directory.ingest_item_ids() == ["a", "a", "a", "b"]
    assert log_directory.get_row_counts()["again/a.csv.gz"] == ("copy", 2, 0, 2, 0)


def test_ingest_files_rereads_files_and_shifts_days_of_deleted_ones_after_config_change(
    log_directory,
):
    deleted_path = log_directory.write_file("a.csv", [make_event("a", hour=20, sku="x")])
    log_directory.write_file("b.csv", [make_event("b", hour=21, sku="y")])
    log_directory.ingest_events()
    deleted_path.unlink()
    events = log_directory.ingest_events(columns={"item_id": "sku"}, timezone="Asia/Tokyo")
    assert [(event["item_id"], event["day"].day) for event in events] == [("a", 2), ("y", 2)]
    assert log_directory.get_row_counts() == {
        "a.csv": ("gone", 1, 1, 0, 0),
        "b.csv": ("taken", 1, 1, 0, 0),
    }


def test_ingest_files_neither_loses_nor_duplicates_events_after_sigkill(log_directory):
    for day in (1, 2, 3):
        log_directory.write_file(f"{day}.csv", make_hourly_events(day))
    process = subprocess.run([sys.executable, "-c", KILLED_INGEST_SCRIPT, log_directory.directory])
    assert process.returncode == -signal.SIGKILL
    assert sort_item_ids(log_directory.ingest_events()) == sort_item_ids(
        make_hourly_events(1, 2, 3)
    )

    # An erasure reads every stored segment, and must not fail on the partly written one.
    erase_player_events(log_directory.context.game, ["nobody"])
    assert len(EventStore(log_directory.context.warehouse).list_files(SEGMENT)) == 3


def test_ingest_files_on_executors_writes_events_that_spark_and_duckdb_read_equally(
    log_directory, spark, monkeypatch
):
    monkeypatch.setattr(update, "MIN_SPARK_INPUT_BYTES", 0)
    monkeypatch.setattr(update, "BYTES_PER_SPARK_TASK", 200)
    log_directory.write_file(
        "a.jsonl", [make_event("a", event_id="1", level=3), make_event("later", 9)]
    )
    log_directory.write_file("b.jsonl", [make_event("b", 2, event_id="1"), make_event("c", 2)])
    duckdb_events = log_directory.ingest_events(day=date(2024, 3, 2), series={"level": "last"})
    assert sort_item_ids(duckdb_events) == ["a", "c"]
    spark_events = read_events(log_directory.context).toArrow().cast(EVENTS.schema)
    assert spark_events.sort_by("ts").to_pylist() == duckdb_events
