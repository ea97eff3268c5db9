from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.log_directory import LogDirectory, make_event

EVENT_STRATEGY = st.builds(
    make_event,
    st.sampled_from("ab"),
    st.integers(1, 3),
    event_id=st.sampled_from([None, "1", "2", "3"]),
)
# A delivery is the day in a file's name, and the file's rows.
DELIVERY_STRATEGY = st.tuples(st.integers(1, 3), st.lists(EVENT_STRATEGY, min_size=1, max_size=4))


def compute_expected_events(deliveries):
    """Return the sorted `(ts, item_id, event_id)` of the last deliveries, without duplicates."""
    rows_by_file_day = dict(deliveries)
    rows_by_content = {repr(rows): rows for rows in rows_by_file_day.values()}
    all_events = sorted(
        (row["ts"], row["item_id"], row["event_id"] or "")
        for rows in rows_by_content.values()
        for row in rows
    )
    expected_events = []
    seen_event_ids = set()
    for timestamp, item_id, event_id in all_events:
        if not event_id or event_id not in seen_event_ids:
            expected_events.append((timestamp, item_id, event_id))
        seen_event_ids.add(event_id)
    return expected_events


def test_update_duplicates_restores_duplicate_when_original_is_removed(log_directory):
    log_directory.write_file(
        "retry.jsonl", [make_event("second", 9, event_id="1"), make_event("other", 9, event_id="2")]
    )
    log_directory.ingest_events()
    log_directory.write_file("first.jsonl", [make_event("first", 1, event_id="1")] * 2)
    assert log_directory.ingest_item_ids() == ["first", "other"]
    assert log_directory.get_row_counts() == {
        "first.jsonl": ("taken", 2, 1, 1, 0),
        "retry.jsonl": ("taken", 2, 1, 1, 0),
    }

    log_directory.write_file("first.jsonl", [make_event("fixed", 1, event_id="3")])
    assert log_directory.ingest_item_ids() == ["fixed", "other", "second"]


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(st.lists(DELIVERY_STRATEGY, min_size=2, max_size=4))
def test_update_duplicates_depends_only_on_final_files(tmp_path_factory, deliveries):
    log_directory = LogDirectory(tmp_path_factory.mktemp("deliveries"))
    for day, rows in deliveries:
        log_directory.write_file(f"2024-03-0{day}.jsonl", rows)
        events = log_directory.ingest_events()
    actual_events = [
        (f"{event['ts']:%Y-%m-%dT%H:%M:%SZ}", event["item_id"], event["event_id"] or "")
        for event in events
    ]
    assert sorted(actual_events) == compute_expected_events(deliveries)
