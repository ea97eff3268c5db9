from datetime import date

import pytest
import yaml

from m3rec_schemas.config.logs import CheckConfig
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.logs import VOLUMES
from tests.support.log_history import FRIDAY, SATURDAY, SUNDAY, make_purchases, write_history
from tests.support.manual import ROOT, extract_code_blocks


def test_check_logs_fails_incomplete_day_until_it_is_accepted_or_complete(log_directory):
    write_history(log_directory)
    log_directory.write_file("partial.jsonl", make_purchases(FRIDAY, 30))
    for _ in range(2):  # the second run has no new file to read, and must fail too
        with pytest.raises(InputError) as error_info:
            log_directory.run_ingest_step(FRIDAY)
    expected_message = (
        "all events: event_count 30 on 2024-03-29 is below min_volume 0.4 x baseline 100 "
        "(from previous Fridays)"
    )
    assert expected_message in str(error_info.value)
    assert "checks: {accept: [2024-03-29]}" in str(error_info.value)
    context = log_directory.context
    assert expected_message in (context.directory / "data_docs" / "ingest.html").read_text()
    expected_row = {"day": FRIDAY, "task": None, "events": 30, "empty": 0, "expected": 100}
    assert expected_row in context.read_table(VOLUMES).to_pylist()

    assert len(log_directory.run_ingest_step(FRIDAY, checks={"accept": [FRIDAY]})) == 1

    log_directory.write_file("remainder.jsonl", make_purchases(FRIDAY, 60))
    assert log_directory.run_ingest_step(FRIDAY) == {}


def test_check_logs_fails_without_events_even_on_accepted_date(log_directory):
    log_directory.write_file("a.jsonl", make_purchases(SUNDAY))
    with pytest.raises(InputError, match="starts on 2024-03-31"):
        log_directory.run_ingest_step(FRIDAY, checks={"accept": [FRIDAY]})


def test_check_logs_fails_long_after_last_event_and_reports_its_day(log_directory):
    write_history(log_directory)
    with pytest.raises(InputError, match="all events: event_count 0 on 2025") as error_info:
        log_directory.run_ingest_step(date(2025, 1, 1))
    assert "The logs end on 2024-03-28" in str(error_info.value)


def test_check_logs_ignores_invalid_input_after_run_date(log_directory):
    write_history(log_directory)
    invalid_rows = make_purchases(SATURDAY, 5000, player_id="")
    log_directory.write_file("a.jsonl", make_purchases(FRIDAY) + invalid_rows)
    path = log_directory.write_file("b.jsonl", make_purchases(FRIDAY, 1) + make_purchases(SUNDAY))
    truncated_content = path.read_bytes()[:-9]
    log_directory.write_file("b.jsonl", truncated_content)
    log_directory.write_file("2024-03-31.parquet", b"PAR1")
    assert log_directory.run_ingest_step(FRIDAY) == {}
    with pytest.raises(InputError, match=r"b.jsonl: the file ends in the middle of line 101"):
        log_directory.run_ingest_step(SUNDAY)


def test_check_config_defaults_match_documented_limits():
    (code_block,) = extract_code_blocks(ROOT / "docs" / "checks.md", "yaml")
    settings = yaml.safe_load(code_block)["checks"]
    assert CheckConfig(**settings) == CheckConfig(marker=settings["marker"], accept=[FRIDAY])
