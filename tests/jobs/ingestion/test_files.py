"""Listing log files, and reading column values from their paths."""

import json

import pytest
from upath import UPath

from m3rec_schemas.errors import InputError
from tests.support.log_directory import make_event


@pytest.mark.parametrize(
    ("path_column", "name_template"), [("_folder", "{}/1.csv"), ("_name", "{}_2024-03-01.csv")]
)
def test_path_column_supplies_event_name(log_directory, path_column, name_template):
    event_names = ["add_friend", "play"]
    for event_name in event_names:
        rows = [{"ts": "2024-03-01", "player_id": "ann"}]
        log_directory.write_file(name_template.format(event_name), rows)
    events = log_directory.ingest_events(columns={"event": path_column})
    assert [event["event"] for event in events] == event_names


def test_find_files_supports_globs_symlinks_and_brackets_in_names(log_directory):
    root = log_directory.directory
    log_directory.write_file("[a] b/1.csv", [make_event("a")])
    log_directory.write_file("[a] b/2.jsonl", [make_event("b")])
    (root / "linked").mkdir()
    (root / "linked" / "in").symlink_to(log_directory.logs)
    (log_directory.logs / "loop").symlink_to(log_directory.logs)
    expected_items_by_logs = {
        "logs/*b/*.csv": ["a"],
        "logs/[a] b": ["a", "b"],
        "linked": ["a", "b"],
    }
    for index, (logs, expected_items) in enumerate(expected_items_by_logs.items()):
        item_ids = log_directory.ingest_item_ids(
            logs=str(root / logs), warehouse=str(root / f"w[{index}]")
        )
        assert item_ids == expected_items


def test_find_files_raises_for_missing_path_and_unknown_protocol(log_directory):
    with pytest.raises(InputError, match="no file or directory"):
        log_directory.ingest_events(logs=str(log_directory.directory / "missing"))
    with pytest.raises(InputError, match="cannot read nosuch://logs"):
        log_directory.ingest_events(logs="nosuch://logs")


def test_ingest_supports_uris_for_logs_and_warehouse(log_directory):
    root = UPath(f"memory://{log_directory.directory.name}")
    line = json.dumps(make_event("a", event_id="1")) + "\n"
    (root / "logs" / "a.jsonl").write_text(line + line)
    item_ids = log_directory.ingest_item_ids(
        logs=str(root / "logs"), warehouse=str(root / "warehouse")
    )
    assert item_ids == ["a"]
