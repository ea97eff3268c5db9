from datetime import date

from m3rec_jobs.event_store.views import compute_input_fingerprint, load_run_manifest
from tests.support.log_directory import make_event


def test_compute_input_fingerprint_ignores_files_after_run_date(log_directory):
    def ingest_file_and_compute_fingerprint(day):
        log_directory.write_file(f"{day}.csv", [make_event("a", day)])
        log_directory.ingest_events(day=date(2024, 3, 5))
        return compute_input_fingerprint(log_directory.context)

    fingerprint = ingest_file_and_compute_fingerprint(day=1)
    assert ingest_file_and_compute_fingerprint(day=9) == fingerprint
    assert ingest_file_and_compute_fingerprint(day=2) != fingerprint


def test_compute_input_fingerprint_matches_stored_hashes(log_directory):
    """Warehouses store these hashes, so a release must compute the same values."""
    log_directory.write_file("a.csv", [make_event("a", level=3)])
    log_directory.ingest_events(
        columns={"amount": "cost"}, series={"level": "last"}, decimal="point"
    )
    (entry,) = load_run_manifest(log_directory.context).entries
    assert entry.parsing_hash == "c4cef3d38ca430e5"
    expected_fingerprint = "a9564274c57ceeccfb7de58d2e1936728faddbae3178c9ea34d7202b6db27e84"
    assert compute_input_fingerprint(log_directory.context) == expected_fingerprint
