import calendar
import random

import pytest

from m3rec_schemas.errors import InputError
from tests.support.log_history import (
    FRIDAY,
    ITEM_COUNT,
    SATURDAY,
    SUNDAY,
    make_purchases,
    write_history,
)


def test_volume_check_fails_for_single_task_without_events(log_directory):
    write_history(log_directory)
    log_directory.write_file("today.jsonl", make_purchases(FRIDAY, event="login"))
    with pytest.raises(InputError, match="task buy: event_count 0 on") as error_info:
        log_directory.run_ingest_step(FRIDAY)
    assert "all events" not in str(error_info.value)


def test_volume_check_uses_baseline_of_same_weekday(log_directory):
    def get_event_count(day):
        return 0 if day.weekday() == calendar.SATURDAY else 100

    write_history(log_directory, get_event_count, end_day=SATURDAY)
    assert log_directory.run_ingest_step(SATURDAY) == {}
    with pytest.raises(InputError, match=r"baseline 100 \(from previous Sundays\)"):
        log_directory.run_ingest_step(SUNDAY)


@pytest.mark.parametrize("event_counts", [[0, 3, 8], [0, 0, 5, 300, 900]], ids=["small", "bursty"])
def test_volume_check_passes_empty_day_of_irregular_game(log_directory, event_counts):
    rng = random.Random(0)
    write_history(log_directory, lambda day: rng.choice(event_counts))
    for run_date in (FRIDAY, SATURDAY, SUNDAY):
        assert set(log_directory.run_ingest_step(run_date)) <= {
            "no event count has dropped to zero"
        }


def test_jump_checks_detect_missing_targets_and_unknown_items(log_directory):
    write_history(log_directory)
    items = [{"item_id": f"i{index}"} for index in range(ITEM_COUNT)]
    catalog_path = log_directory.write_file("items.csv", items)
    valid_rows = make_purchases(FRIDAY)

    log_directory.write_file("2024-03-29.jsonl", valid_rows + make_purchases(FRIDAY, item_id=""))
    with pytest.raises(InputError, match="50% of the events of task buy have no target"):
        log_directory.run_ingest_step(FRIDAY, catalog=str(catalog_path))

    log_directory.write_file("2024-03-29.jsonl", valid_rows + make_purchases(FRIDAY, item_id="new"))
    with pytest.raises(InputError, match="50% of the events' items are not in the catalog"):
        log_directory.run_ingest_step(FRIDAY, catalog=str(catalog_path))

    catalog_path.unlink()
    assert list(log_directory.run_ingest_step(FRIDAY).values()) == [
        "50% of the events' items are new, more than max_jump 0.3 above the previous maximum of 0%"
    ]
