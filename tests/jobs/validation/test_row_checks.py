import pytest

from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.logs import QUARANTINE_COUNTS
from tests.support.log_history import FRIDAY, make_purchases, write_history


def test_quarantine_check_fails_above_max_quarantined(log_directory):
    write_history(log_directory)
    rows = make_purchases(FRIDAY, 300) + make_purchases(FRIDAY, 12, player_id="")
    log_directory.write_file("a.jsonl", rows)
    assert log_directory.run_ingest_step(FRIDAY) == {}

    log_directory.write_file("b.jsonl", make_purchases(FRIDAY, 20, ts="soon"))
    expected_pattern = r"32 of 332 rows on 2024-03-29.*20 for 'ts is.*b.jsonl, line 1"
    with pytest.raises(InputError, match=expected_pattern):
        log_directory.run_ingest_step(FRIDAY)
    quarantine_counts = log_directory.context.read_table(QUARANTINE_COUNTS)
    assert quarantine_counts["quarantined"].to_pylist() == [12, 20]

    assert log_directory.run_ingest_step(FRIDAY, checks={"max_quarantined": 0.1}) == {}


def test_event_id_check_fails_if_column_does_not_identify_events(log_directory):
    log_directory.write_file("a.jsonl", make_purchases(FRIDAY, event_id="shop"))
    with pytest.raises(InputError, match="99 rows repeat the event_id"):
        log_directory.run_ingest_step(FRIDAY)
    assert log_directory.run_ingest_step(FRIDAY, columns={"event_id": None}) == {}
