from datetime import date

from m3rec_jobs.event_store.erasure import delete_events_before, erase_player_events
from m3rec_jobs.storage.files import remove_directory
from m3rec_schemas.tables.logs import CATALOG
from tests.support.log_directory import make_event, make_hourly_events, sort_item_ids

ERASED_ID = "zoe.quinn 7"
SIMILAR_ID = f"{ERASED_ID}0"


def assert_only_erased_rows_are_absent(log_directory):
    events = log_directory.read_events()
    assert [(row["item_id"], row["friend_id"]) for row in events] == [("b", None), ("c", None)]
    assert [row["raw"] for row in log_directory.read_quarantine()] == ["{}", SIMILAR_ID]
    log_files = log_directory.read_log_files()
    assert [(row["kept"], row["erased"]) for row in log_files] == [(2, 3), (0, 2)]


def test_erase_player_events_removes_player_from_store_and_later_ingests(log_directory):
    erased_event = make_event("a", player=ERASED_ID, event_id="1")
    rows = [
        erased_event,
        make_event("b", friend_id=ERASED_ID),
        make_event("c", player=SIMILAR_ID),
        erased_event,
        make_event("d", player=ERASED_ID) | {"ts": "?"},
        {},
    ]
    log_directory.write_file("a.jsonl", rows)
    log_directory.write_file(
        "b.csv", f'ts,player_id,event\n2024-03-01,{ERASED_ID},x\n"{ERASED_ID}\n{SIMILAR_ID}\n'
    )
    catalog = str(log_directory.write_file("items.csv", f"item_id,creator_id\na,{ERASED_ID}\n"))
    log_directory.ingest_events(catalog=catalog)

    erase_player_events(log_directory.context.game, [ERASED_ID])
    assert_only_erased_rows_are_absent(log_directory)

    # Changing `decimal` makes the step read every file again.
    log_directory.run_ingest_step(
        date(2024, 3, 1), catalog=catalog, decimal="point", checks={"max_quarantined": 1}
    )
    assert_only_erased_rows_are_absent(log_directory)
    assert log_directory.context.read_table(CATALOG)["creator_id"].to_pylist() == [None]
    json_paths = log_directory.context.warehouse.root.rglob("*.json")
    assert not any(ERASED_ID in path.read_text() for path in json_paths)


def test_erasure_list_applies_after_store_is_rebuilt(log_directory):
    log_directory.write_file("a.csv", [make_event("a", player="zoe"), make_event("b")])
    log_directory.ingest_events()
    erase_player_events(log_directory.context.game, ["zoe"])
    remove_directory(log_directory.context.warehouse.events_directory)
    assert log_directory.ingest_item_ids() == ["b"]


def test_delete_events_before_also_applies_to_later_ingests(log_directory):
    log_directory.write_file("a.csv", make_hourly_events(1, 2))
    log_directory.write_file("b.csv", make_hourly_events(1, events_per_day=1))
    log_directory.ingest_events()
    delete_events_before(log_directory.context.game, date(2024, 3, 2))

    expected_item_ids = sort_item_ids(make_hourly_events(2))
    assert sort_item_ids(log_directory.ingest_events()) == expected_item_ids
    # Changing `decimal` makes the ingest read every file again.
    assert sort_item_ids(log_directory.ingest_events(decimal="point")) == expected_item_ids
