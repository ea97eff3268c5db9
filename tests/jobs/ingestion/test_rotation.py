from typing import NamedTuple

import pytest

from tests.support.log_directory import make_event, make_hourly_events, sort_item_ids


class RotationCase(NamedTuple):
    snapshots: list[dict[str, list[dict]]]
    """The content of the log directory at each ingest, as rows by file name."""
    expected_events: list[dict]


LATE_EVENT = make_event("late", 1, hour=23)
ROTATION_CASES = {
    "corrected": RotationCase(
        snapshots=[
            {"log": make_hourly_events(1, 2)},
            {"log": make_hourly_events(2, events_per_day=3)},
        ],
        expected_events=make_hourly_events(2, events_per_day=3),
    ),
    "appended": RotationCase(
        snapshots=[{"log": make_hourly_events(1)}, {"log": make_hourly_events(1, 2, 3)}],
        expected_events=make_hourly_events(1, 2, 3),
    ),
    "corrected_and_appended": RotationCase(
        snapshots=[{"log": make_hourly_events(1, 2)}, {"log": make_hourly_events(1, 2, 3)[1:]}],
        expected_events=make_hourly_events(1, 2, 3)[1:],
    ),
    "overwritten_daily": RotationCase(
        snapshots=[
            {"log": make_hourly_events(1)},
            {"log": [*make_hourly_events(2), LATE_EVENT]},
            {"log": make_hourly_events(3)},
        ],
        expected_events=[*make_hourly_events(1, 2, 3), LATE_EVENT],
    ),
    "three_day_sliding_window": RotationCase(
        snapshots=[{"log": make_hourly_events(day, day + 1, day + 2)} for day in (1, 2, 3)],
        expected_events=make_hourly_events(1, 2, 3, 4, 5),
    ),
    "two_day_sliding_window": RotationCase(
        snapshots=[{"log": make_hourly_events(day, day + 1)} for day in (1, 2, 3)],
        expected_events=make_hourly_events(1, 2, 3, 4),
    ),
    "renamed": RotationCase(
        snapshots=[
            {"log": make_hourly_events(1)},
            {"log": make_hourly_events(2), "log.1": make_hourly_events(1)},
            {"log": make_hourly_events(2)},
        ],
        expected_events=make_hourly_events(1, 2),
    ),
    "appended_then_renamed": RotationCase(
        snapshots=[
            {"log": make_hourly_events(1, events_per_day=2)},
            {"log": make_hourly_events(2), "log.1": make_hourly_events(1)},
        ],
        expected_events=make_hourly_events(1, 2),
    ),
    "merged": RotationCase(
        snapshots=[
            {"a": make_hourly_events(1), "b": make_hourly_events(2)},
            {"c.parquet": make_hourly_events(1, 2)},
        ],
        expected_events=make_hourly_events(1, 2),
    ),
    "merged_then_deleted": RotationCase(
        snapshots=[
            {"a": make_hourly_events(1), "c": make_hourly_events(1, 2)},
            {"c": make_hourly_events(1, 2)},
        ],
        expected_events=make_hourly_events(1, 2),
    ),
    "deleted_then_restored": RotationCase(
        snapshots=[
            {"a": make_hourly_events(1), "b": make_hourly_events(2)},
            {"b": make_hourly_events(2)},
            {"a": make_hourly_events(1)},
        ],
        expected_events=make_hourly_events(1, 2),
    ),
    "emptied": RotationCase(
        snapshots=[{"log": make_hourly_events(1)}, {"log": []}, {"log": make_hourly_events(2)}],
        expected_events=make_hourly_events(1, 2),
    ),
    "dated_file_emptied": RotationCase(
        snapshots=[{"2024-03-01": make_hourly_events(1)}, {"2024-03-01": []}],
        expected_events=make_hourly_events(1),
    ),
    "dated_file_corrected": RotationCase(
        snapshots=[{"2024-03-01": make_hourly_events(9)}, {"2024-03-01": make_hourly_events(1)}],
        expected_events=make_hourly_events(1),
    ),
}


@pytest.mark.parametrize("case", ROTATION_CASES.values(), ids=ROTATION_CASES.keys())
def test_reconciliation_retains_each_event_once(log_directory, case):
    for snapshot in case.snapshots:
        for path in log_directory.logs.iterdir():
            path.unlink()
        for file_name, rows in snapshot.items():
            log_directory.write_file(file_name, rows)
        events = log_directory.ingest_events()
    assert sort_item_ids(events) == sort_item_ids(case.expected_events)
    log_files = log_directory.read_log_files()
    assert sum(log_file["kept"] for log_file in log_files) == len(case.expected_events)
    assert not any(log_file["erased"] for log_file in log_files)
