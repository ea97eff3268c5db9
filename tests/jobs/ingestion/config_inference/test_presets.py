"""The `columns` presets for analytics vendors' exports."""

import re
import shutil

import pytest
import yaml

from tests.support.manual import ROOT
from tests.support.vendor_samples import PRESET_BY_SAMPLE, SAMPLES_DIRECTORY

# The fields are ts, player_id, event, item_id and amount.
EXPECTED_ROWS_BY_SAMPLE = {
    "ga4": [
        ("2024-03-01 00:01:00.000250", "007", "session_start", None, None),
        ("2024-03-01 00:01:30.000250", "008", "first_open", None, None),
        ("2024-03-02 00:01:40.000250", "007", "in_app_purchase", "gems_100", 3.98),
        ("2024-03-02 00:03:20.000250", "008", "in_app_purchase", "no_ads", 4),
        ("2024-03-02 00:05:00.000250", "007", "select_content", "1e5", None),
        ("2024-03-02 00:06:40.000250", "008", "purchase", "hat", 2.5),
    ],
    "playfab": [
        ("2024-03-01 10:01:00.123456", "1E22000000000001", "player_logged_in", None, None),
        (
            "2024-03-01 10:02:00.123456",
            "1E22000000000001",
            "player_vc_item_purchased",
            "sword",
            300,
        ),
        (
            "2024-03-01 10:03:00.123456",
            "00C0FFEE00000002",
            "player_realmoney_purchase",
            "gold_pack",
            None,
        ),
    ],
    "gameanalytics": [
        ("2024-03-01 10:00:00", "u-1", "user", None, None),
        ("2024-03-01 10:01:00", "u-1", "business", "Rocket", 1.99),
        ("2024-03-01 10:02:05", "u-2", "progression", None, None),
        ("2024-03-01 10:03:00", "u-2", "business", "Rocket", 1.99),
    ],
}


@pytest.mark.parametrize("sample_name", PRESET_BY_SAMPLE)
def test_preset_equals_documented_columns(sample_name):
    preset = PRESET_BY_SAMPLE[sample_name]
    page = (ROOT / "docs" / "logs.md").read_text()
    code_block = re.search(rf"### {preset.vendor}\n.*?```yaml\n(.*?)```", page, re.DOTALL)[1]
    assert yaml.safe_load(code_block)["columns"] == preset.columns


@pytest.mark.parametrize("sample_name", PRESET_BY_SAMPLE)
def test_preset_ingests_sample_export(log_directory, spark, sample_name):
    shutil.copytree(SAMPLES_DIRECTORY / sample_name, log_directory.logs, dirs_exist_ok=True)
    rows = [
        (
            str(event["ts"].replace(tzinfo=None)),
            event["player_id"],
            event["event"],
            event["item_id"],
            event["amount"],
        )
        for event in log_directory.ingest_events(columns=PRESET_BY_SAMPLE[sample_name].columns)
    ]
    assert rows == EXPECTED_ROWS_BY_SAMPLE[sample_name]


def test_playfab_preset_does_not_use_title_or_character_id_as_player_id(log_directory, spark):
    common_fields = {"Timestamp": "2024-03-01T10:00:00Z", "EventName": "x", "EntityId": "no player"}
    entities = [{"EntityType": "title"}, {"EntityType": "character", "PlayerId": "ann"}]
    log_directory.write_file("a.jsonl", [common_fields | entity for entity in entities])
    events = log_directory.ingest_events(columns=PRESET_BY_SAMPLE["playfab"].columns)
    assert [event["player_id"] for event in events] == ["ann"]
    assert [row["cause"] for row in log_directory.read_quarantine()] == ["no player_id"]
