from concurrent.futures import ThreadPoolExecutor
from datetime import date

from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.steps.ingest import ingest_logs
from m3rec_jobs.storage.files import remove_directory
from tests.support.log_directory import make_event, make_hourly_events, sort_item_ids


def test_delete_unreferenced_files_keeps_segments_of_existing_runs(log_directory):
    log_directory.write_file("1.csv", [make_event("a")])
    log_directory.ingest_events()
    first_run = log_directory.context
    store = EventStore(first_run.warehouse)
    log_directory.write_file("1.csv", [make_event("b")])
    assert log_directory.ingest_item_ids() == ["b"]

    store.delete_unreferenced_files(min_age_ns=0)
    assert sort_item_ids(log_directory.read_events(first_run)) == ["a"]

    remove_directory(first_run.directory)
    store.delete_unreferenced_files(min_age_ns=0)
    assert len(store.list_files(SEGMENT)) == 1


def test_lock_serializes_concurrent_ingests(log_directory):
    for day in range(1, 9):
        log_directory.write_file(f"{day}.csv", make_hourly_events(day))
    contexts = [log_directory.start_run(date(2024, 3, day)) for day in (4, 8)]
    with ThreadPoolExecutor() as executor:
        list(executor.map(ingest_logs, contexts))
    assert [len(log_directory.read_events(context)) for context in contexts] == [16, 32]
    assert len(EventStore(contexts[0].warehouse).list_files(SEGMENT)) == 8
