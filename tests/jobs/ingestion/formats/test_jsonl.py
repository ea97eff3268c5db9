"""Reading JSON Lines files."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from m3rec_jobs.ingestion.canonical import canonicalize_records
from m3rec_jobs.ingestion.formats.jsonl import read_jsonl_records
from m3rec_schemas.config.logs import LogConfig
from tests.support.text_records import read_text_batches

COLUMN_NAMES = ["ts", "player_id", "event", "amount"]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda children: (
        st.lists(children, max_size=2) | st.dictionaries(st.text(max_size=2), children, max_size=2)
    ),
    max_leaves=4,
)
JSON_OBJECTS = st.dictionaries(st.sampled_from(COLUMN_NAMES), JSON_VALUES | st.just(1709296245))
TRUNCATION_LENGTHS = st.none() | st.integers(1, 30)


def test_read_jsonl_preserves_digits_of_numeric_ids(log_directory):
    player_ids = ["7", "123456789012345678901234", "18446744073709551615", "-3"]
    template = '{"ts": 1709296245, "user": {"id": %s}, "event": "play", "a.b": "x"}\n'
    log_directory.write_file("a.jsonl", "".join(template % player_id for player_id in player_ids))
    events = log_directory.ingest_events(columns={"player_id": "user.id", "item_id": "a.b"})
    expected_rows = [(player_id, "x") for player_id in sorted(player_ids)]
    assert [(event["player_id"], event["item_id"]) for event in events] == expected_rows


@settings(max_examples=100)
@given(
    objects_and_lengths=st.lists(st.tuples(JSON_OBJECTS, TRUNCATION_LENGTHS), min_size=1),
    block_chars=st.integers(1, 400),
)
def test_read_jsonl_turns_every_line_into_event_or_quarantined_row(
    objects_and_lengths, block_chars
):
    # A lone "{" in the first lines would get the file rejected as a single JSON document.
    lines = ["{}"] * 5
    lines += [json.dumps(json_object)[:length] for json_object, length in objects_and_lengths]
    text = "\n".join(lines) + "\n"
    events = []
    quarantined_rows = []
    for batch in read_text_batches(read_jsonl_records, text, COLUMN_NAMES, block_chars):
        event_table, quarantine_table = canonicalize_records(batch, LogConfig(logs=""))
        events += event_table.to_pylist()
        quarantined_rows += quarantine_table.to_pylist()

    line_numbers = sorted(row["line"] for row in events + quarantined_rows)
    assert line_numbers == list(range(1, len(lines) + 1))
    for event in events:
        source_player_id = json.loads(lines[event["line"] - 1])["player_id"]
        if type(source_player_id) in (str, int):
            assert event["player_id"] == str(source_player_id)
