"""A temporary directory of log files that a test writes and ingests, and builders of events."""

import gzip
import io
import json
import os
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from m3rec_jobs.event_store.views import connect_events, list_quarantine_files, read_log_files_table
from m3rec_jobs.runs.context import read_table_files
from m3rec_jobs.steps import ingest
from m3rec_schemas.tables.logs import CHECKS, QUARANTINE
from tests.conftest import create_run_context


class LogDirectory:
    """A game under `directory`, with its log files in `logs` and its latest run in `context`.

    `settings` arguments are keys of the game file, and `day` is the run date.
    """

    def __init__(self, directory):
        self.directory = directory
        self.logs = directory / "logs"
        self.logs.mkdir()
        self._run_count = 0

    def write_file(self, name, content):
        """Write `content` to the log file `name`, gzipped if it ends in `.gz`; return its path."""
        data = _encode_content(name, content)
        path = self.logs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        os.utime(path, (0, 0))  # the reader would wait for a recently modified file to settle
        return path

    def start_run(self, day, **settings):
        """Set `context` to a new run, and return it."""
        self._run_count += 1
        self.context = create_run_context(self.directory, day, f"run{self._run_count}", **settings)
        return self.context

    def ingest_events(self, day=date(2024, 3, 31), **settings):
        """Ingest in a new run without the log checks, and return the run's events."""
        ingest.ingest_logs(self.start_run(day, **settings))
        count_columns = ("kept", "duplicates", "quarantined", "erased")
        for log_file in self.read_log_files():
            assert log_file["rows_read"] == sum(log_file[column] for column in count_columns)
            assert log_file["erased"] >= 0
        return self.read_events()

    def ingest_item_ids(self, **settings):
        """Call `ingest`, and return the `item_id` of each event."""
        return [event["item_id"] for event in self.ingest_events(**settings)]

    def run_ingest_step(self, day, **settings):
        """Run the whole step, and return the detail of each check that warned, by check name."""
        ingest.run(self.start_run(day, **settings))
        rows = self.context.read_table(CHECKS).to_pylist()
        return {row["name"]: row["detail"] for row in rows if row["outcome"] != "passed"}

    def get_rejection_cause(self, **settings):
        """Call `ingest`, and return the cause of the only rejected file."""
        self.ingest_events(**settings)
        (cause,) = (row["cause"] for row in self.read_log_files() if row["status"] == "refused")
        return cause

    def read_events(self, context=None):
        """Return the events of `context` (default: the latest run) in time order, as dicts."""
        query = "FROM events ORDER BY ts, player_id, event, item_id"
        with connect_events(context or self.context) as connection:
            return connection.sql(query).to_arrow_table().to_pylist()

    def read_log_files(self):
        """Return the rows of the table `log_files`."""
        return read_log_files_table(self.context.warehouse).to_pylist()

    def read_quarantine(self):
        """Return the rows of the table `quarantine`."""
        paths = list_quarantine_files(self.context.warehouse)
        return read_table_files(QUARANTINE, paths).to_pylist()

    def get_row_counts(self):
        """Return `(status, rows_read, kept, duplicates, quarantined)` by log file name."""
        columns = ("status", "rows_read", "kept", "duplicates", "quarantined")
        return {
            row["file"]: tuple(row[column] for column in columns) for row in self.read_log_files()
        }


def _encode_content(file_name, content):
    """Return bytes and text unchanged, a table as Parquet, and dicts in `file_name`'s format."""
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, pa.Table):
        return _encode_parquet(content)
    if ".parquet" in file_name:
        return _encode_parquet(pa.Table.from_pylist(content))
    if ".csv" in file_name:
        rows = [content[0].keys(), *(row.values() for row in content)]
        return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
    return "".join(json.dumps(row) + "\n" for row in content).encode()


def _encode_parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return buffer.getvalue()


def make_event(item, day=1, player="ann", hour=12, **columns):
    """Return the log row of a purchase on `day` of March 2024, with any other `columns`."""
    timestamp = f"2024-03-{day:02}T{hour:02}:00:00Z"
    return {"ts": timestamp, "player_id": player, "event": "purchase", "item_id": item, **columns}


def make_hourly_events(*days, events_per_day=4):
    """Return purchases in the first hours of `days` of March 2024, each of a distinct item."""
    return [
        make_event(f"{day}-{hour}", day, hour=hour)
        for day in days
        for hour in range(events_per_day)
    ]


def sort_item_ids(events):
    """Return the sorted `item_id`s of `events`."""
    return sorted(event["item_id"] for event in events)


@pytest.fixture
def log_directory(tmp_path):
    return LogDirectory(tmp_path)
