"""Separating valid events from quarantined rows."""

import json

from tests.support.log_directory import make_event


def test_canonicalize_quarantines_invalid_rows_with_cause_and_raw_text(log_directory):
    deeply_nested_line = '{"a":' + "[" * 50_000 + "]" * 50_000 + "}"
    cause_by_json_line = {
        "{oops": "not a JSON object",
        "[1]": "not a JSON object",
        deeply_nested_line: "nested deeper than 100 levels",
        json.dumps(make_event("a") | {"ts": "soon"}): "ts is not a time from 1990 to 2099",
        json.dumps(make_event("a") | {"player_id": ""}): "no player_id",
        json.dumps(make_event("a" * 1025)): "item_id is over 1024 bytes",
        json.dumps(make_event("a", amount="free")): "amount is not a number",
    }
    # This line has more than 100 opening brackets, but nests only three levels.
    valid_line = json.dumps(make_event("a", text="[" * 300, objects=[{}] * 300))
    log_directory.write_file("a.jsonl", "\n".join([valid_line, "", *cause_by_json_line, ""]))
    log_directory.write_file(
        "b.csv",
        b"ts,player_id,event\n"
        b"2024-03-02,ann\n"
        b'2024-03-02,"bo,x\n'
        b"2024-03-02,\xff,x\n"
        b'2024-03-02,5" cy,x\n',
    )
    cause_by_csv_line = {
        "2024-03-02,ann": "fewer cells than the header",
        '2024-03-02,"bo,x': "a quote is not closed, or text follows it",
        "2024-03-02,\ufffd,x": "player_id is not in the set `encoding`",
    }

    assert [event["player_id"] for event in log_directory.ingest_events()] == ["ann", '5" cy']
    rows = log_directory.read_quarantine()
    assert {row["raw"]: row["cause"] for row in rows} == cause_by_json_line | cause_by_csv_line
    expected_locations = [
        *(("a.jsonl", line_number, 1) for line_number in range(3, 10)),
        *(("b.csv", line_number, 2) for line_number in (2, 3, 4)),
    ]
    assert [(row["file"], row["line"], row["day"].day) for row in rows] == expected_locations
    assert log_directory.get_row_counts() == {
        "a.jsonl": ("taken", 8, 1, 0, 7),
        "b.csv": ("taken", 4, 1, 0, 3),
    }
