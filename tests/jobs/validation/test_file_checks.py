import pytest

from m3rec_jobs.ingestion.arrival import have_logs_arrived
from m3rec_schemas.errors import InputError
from tests.support.log_history import FRIDAY, SATURDAY, make_purchases


def test_overlap_check_names_both_files_until_redundant_one_is_deleted(log_directory):
    redundant_path = log_directory.write_file("2024-03-29.jsonl", make_purchases(FRIDAY))
    log_directory.write_file("2024-03-30.jsonl", make_purchases(FRIDAY) + make_purchases(SATURDAY))
    (detail,) = log_directory.run_ingest_step(SATURDAY).values()
    assert "2024-03-29.jsonl and 2024-03-30.jsonl both contain the rows of 2024-03-29" in detail

    redundant_path.unlink()
    assert log_directory.run_ingest_step(SATURDAY) == {}
    assert len(log_directory.read_events()) == 200


def test_marker_check_fails_until_marker_exists(log_directory):
    log_directory.write_file("a.jsonl", make_purchases(FRIDAY))
    checks = {"marker": "{date:%Y/%m/%d}/done"}
    with pytest.raises(InputError, match="marker file 2024/03/29/done does not exist"):
        log_directory.run_ingest_step(FRIDAY, checks=checks)
    assert not have_logs_arrived(log_directory.context.game, FRIDAY)

    log_directory.write_file("2024/03/29/done", "ok\n")
    assert have_logs_arrived(log_directory.context.game, FRIDAY)
    assert log_directory.run_ingest_step(FRIDAY, checks=checks) == {}
