"""Drafting a game file with `m3rec init`."""

from datetime import date
from pathlib import Path

import pytest
from typer.testing import CliRunner

from m3rec_jobs.cli import app
from m3rec_jobs.ingestion.catalog import read_catalog
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import load_game
from tests.support.log_directory import make_event


def run_init(log_directory, *options):
    """Run `m3rec init` with `options`, save its output as game.yaml, and return that text."""
    arguments = ["init", str(log_directory.logs), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    (log_directory.directory / "game.yaml").write_text(result.stdout)
    return result.stdout


def load_drafted_game(log_directory):
    return load_game(log_directory.directory / "game.yaml")


def unwrap_comments(text):
    """Join the lines of `text` without comment markers, so that wrapping cannot split a phrase."""
    return " ".join(text.replace("#", "").split())


def build_spreadsheet_export():
    lines = ["Shop export;;", "Created At;User ID;Action;SKU;Other User;Revenue (EUR);Level"]
    for day in range(10, 20):
        for player_index in range(5):
            prefix = f"{day}.03.2024 10:00;00{player_index}"
            lines += [
                f"{prefix};buy;gems;;1,99;{day}",
                f"{prefix};get: map;m{day};;;",
                f"{prefix};no;;;;",
                f"{prefix};follow;;f{day};;",
                f"{prefix};refund;gems;;-1,99;",
            ]
    return "\ufeff" + "\r\n".join(lines)


def test_init_drafts_runnable_game_from_spreadsheet_export(log_directory):
    log_directory.write_file("export.csv", build_spreadsheet_export())
    (log_directory.directory / "items.csv").write_text("Item ID,name\ngems,Gems\n")
    text = run_init(log_directory)
    game = load_drafted_game(log_directory)

    assert {name: (task.predicts, task.repeats) for name, task in game.tasks.items()} == {
        "buy": ("item", True),
        "get: map": ("item", False),
        "follow": ("player", False),
    }
    assert game.main_task == "buy"
    assert game.purchases.task == "buy"
    assert game.date_order == "day_first"
    assert game.decimal == "comma"
    assert Path(game.catalog).name == "items.csv"
    assert "250 events by 5 players, from 2024-03-10 to 2024-03-19" in text
    assert "`repeats` is uncertain for task follow: the repeat rate is 0.0% in 50 events" in text
    assert "The time zone" in text
    assert "# series: {Level: sum}" in text

    settings = game.model_dump(exclude_unset=True)
    assert log_directory.run_ingest_step(date(2024, 3, 19), **settings) == {}
    payments = {(event["player_id"], event["amount"]) for event in log_directory.read_events()}
    assert payments > {("004", 1.99)}


def test_init_maps_retail_column_names_and_multiplies_unit_price(log_directory, spark):
    log_directory.write_file(
        "orders.csv",
        "InvoiceDate,CustomerID,StockCode,Quantity,Unit Price\n"
        "2024-03-01,7,A1,3,£2.50\n"
        "2024-03-01,7,B2,,4\n",
    )
    log_directory.write_file("products.csv", "StockCode,Name\nA1,Mug\n")
    run_init(log_directory)
    game = load_drafted_game(log_directory)

    events = log_directory.ingest_events(**game.model_dump(exclude_unset=True))
    assert [event["amount"] for event in events] == [7.5, 4]
    items = read_catalog(game).select(["item_id", "name"])
    assert items.to_pylist() == [{"item_id": "A1", "name": "Mug"}]


def test_init_warns_about_catalog_without_id_column(log_directory):
    log_directory.write_file("a.csv", [make_event("a")])
    (log_directory.directory / "items.csv").write_text("code,name\na,Mug\n")
    assert "rename its id column to item_id" in unwrap_comments(run_init(log_directory))
    assert load_drafted_game(log_directory).catalog is None


def test_init_maps_nested_json_with_directory_per_event(log_directory):
    row = {"sent": 1709296245000, "user": {"id": 7}, "data": {"mapId": "a"}}
    for event_name in ("play", "download"):
        log_directory.write_file(f"{event_name}/1.jsonl", [row])
    text = run_init(log_directory, "--timezone", "Asia/Tokyo")
    game = load_drafted_game(log_directory)

    assert game.columns == {
        "ts": "sent",
        "player_id": "user.id",
        "item_id": "data.mapId",
        "event": "_folder",
    }
    assert set(game.tasks) == {"play", "download"}
    assert "The time zone" not in text
    assert "a single day" in text


def test_init_reports_undecided_settings(log_directory):
    log_directory.write_file("a.csv", "time,who,event,item_id\n01/02/2024,ann,play,a\n")
    assert "--column player_id=NAME" in unwrap_comments(run_init(log_directory))
    assert "set date_order" in run_init(log_directory, "--column", "player_id=who")
    game = load_drafted_game(log_directory)
    assert game.date_order is None
    assert list(game.tasks) == ["play"]


def test_init_escapes_yaml_syntax_in_event_names(log_directory):
    event_names = ["null", "a\nseed: 7", "x\u2028y", '"}]#']
    log_directory.write_file("a.jsonl", [make_event("a") | {"event": name} for name in event_names])
    run_init(log_directory)
    game = load_drafted_game(log_directory)
    assert set(game.tasks) == set(event_names)
    assert game.seed == 0


def test_init_raises_for_empty_logs_and_invalid_timezone(log_directory):
    with pytest.raises(InputError, match="contains no readable rows"):
        run_init(log_directory)
    with pytest.raises(InputError, match="not a time zone"):
        run_init(log_directory, "--timezone", "Mars")
