import pytest

from m3rec_schemas.errors import InputError
from tests.support.log_history import FRIDAY, make_purchases


def test_name_check_warns_of_absent_and_misspelled_names(log_directory):
    log_directory.write_file("a.jsonl", make_purchases(FRIDAY, event="Purchase"))
    (detail,) = log_directory.run_ingest_step(FRIDAY, columns={"amount": "cost"}).values()
    assert "did you mean 'Purchase'?" in detail
    assert "columns.amount: no row has a value for cost" in detail

    log_directory.write_file("b.jsonl", make_purchases(FRIDAY, 1))
    (detail,) = log_directory.run_ingest_step(FRIDAY, columns={"event_id": None}).values()
    assert "also spell 'purchase' as 'Purchase'" in detail


def test_target_column_check_fails_if_no_event_has_target_column(log_directory):
    log_directory.write_file("a.jsonl", make_purchases(FRIDAY))
    tasks = {"friend": {"events": ["purchase"], "predicts": "player", "repeats": True}}
    with pytest.raises(InputError, match="task friend: no event has friend_id"):
        log_directory.run_ingest_step(FRIDAY, tasks=tasks)
