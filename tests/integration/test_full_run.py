"""Full runs, whose results are read from the Delta tables as an analyst would read them."""

import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from deltalake import DeltaTable

from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_schemas.game import load_game
from m3rec_schemas.tables.published import PUBLISHED


@pytest.fixture(scope="module")
def events(finished_run):
    """The raw events up to the run date."""
    day_directories = sorted(Path(finished_run.game.logs).iterdir())
    run_date = str(finished_run.run_date)
    return pd.concat(pd.read_parquet(path) for path in day_directories if path.name <= run_date)


def read_delta_table(context, name):
    table = DeltaTable(str(context.warehouse.published_directory / name))
    return table.to_pyarrow_dataset().to_table().to_pandas()


def collect_pairs(table, first_column="player_id", second_column="target_id"):
    return set(zip(table[first_column], table[second_column], strict=True))


def test_run_gives_every_player_a_valid_list_in_every_task(finished_run, events):
    rows = read_delta_table(finished_run, "player_recommendations")
    catalog = pd.read_csv(finished_run.game.catalog).rename(columns={"item_id": "target_id"})
    for task in finished_run.game.tasks:
        assert set(rows[rows.task == task].player_id) == set(events.player_id)
    assert "ranker" in set(rows.model)

    downloads = collect_pairs(events[events.event == "download"], "player_id", "item_id")
    assert not collect_pairs(rows[rows.task == "download"]) & downloads
    recommended_pairs = collect_pairs(rows)
    friendships = events[events.event == "friend"]
    assert not recommended_pairs & collect_pairs(catalog, "creator_id", "target_id")
    assert not recommended_pairs & collect_pairs(friendships, "player_id", "friend_id")
    assert not recommended_pairs & collect_pairs(friendships, "friend_id", "player_id")
    assert not (rows.player_id == rows.target_id).any()
    recommended_items = catalog[catalog.target_id.isin(rows.target_id)]
    assert (recommended_items.available_from <= "2024-03-29").all()
    assert (recommended_items.available_until.dropna() >= "2024-03-29").all()


def test_run_backtests_every_model_and_records_selection(finished_run):
    metrics = read_delta_table(finished_run, "metrics").query("task == 'play' and metric == 'ndcg'")
    models = metrics.groupby("level").model.agg(set)
    assert models["player"] == {"ranker", "m3rec", "history", "popular"}
    assert models["group"] == {"members", "popular"}
    assert set(metrics.segment) == {"all", "repeat", "first_time", "light", "heavy"}
    assert set(metrics.k) == {1, 2, 5, 10}
    (run,) = read_delta_table(finished_run, "runs").itertuples()
    assert len(run.choices) == 2 * len(finished_run.game.tasks)
    removal_counts = {(row["task"], row["rule"]): row["candidates"] for row in run.removals}
    assert removal_counts["download", "owned"] > 0


def test_run_ignores_events_after_run_date(finished_run, tmp_path):
    ignore_later_days = shutil.ignore_patterns("warehouse", "2024-03-29", "2024-03-3?")
    game_directory = Path(finished_run.game.logs).parent
    shutil.copytree(game_directory, tmp_path / "game", ignore=ignore_later_days)
    truncated_run = run_pipeline(load_game(tmp_path / "game" / "game.yaml"), finished_run.run_date)
    for contract in PUBLISHED:
        actual, expected = (
            read_delta_table(context, contract.name)
            .drop(columns="run_id")
            .sort_values(list(contract.keys[0]), ignore_index=True)
            for context in (truncated_run, finished_run)
        )
        assert len(actual) or contract.name.startswith("experiment")
        pd.testing.assert_frame_equal(actual, expected, check_exact=True, obj=contract.name)


TINY_GAME = """\
game: tiny
logs: events.csv
warehouse: warehouse
tasks:
  buy: {events: [purchase], predicts: item, repeats: false}
  kind: {events: [purchase], predicts: category, repeats: true}
  pay: {events: [payment], predicts: item, repeats: true}
  friend: {events: [friend], predicts: player, repeats: false}
purchases: {task: pay}
publish: {active_days: 2}
rules:
  buy: {deny: [hat, hta], promoted: [{target: 007, rank: 1}]}
"""
TINY_LOG = """\
ts,player_id,event,item_id
2024-03-01,gone,purchase,007
2024-03-01,gone,purchase,cape
2024-03-02,1,purchase,cape
2024-03-02,1,purchase,hat
2024-03-03,2,login,
"""


def test_run_handles_empty_tasks_rules_and_active_days(spark, tmp_path, caplog):
    (tmp_path / "game.yaml").write_text(TINY_GAME)
    (tmp_path / "events.csv").write_text(TINY_LOG)
    context = run_pipeline(load_game(tmp_path / "game.yaml"), date(2024, 3, 3))
    assert "rules.buy names ids that are not known yet: ['hta']" in caplog.text
    rows = read_delta_table(context, "player_recommendations").sort_values("rank")
    lists = rows.groupby(["task", "player_id"]).target_id.agg(list)
    assert lists["buy"].to_dict() == {"1": ["007"], "2": ["007", "cape"]}
    assert sorted(lists["pay", "1"]) == ["007", "cape", "hat"]  # the task has no events
    assert sorted(lists["friend", "1"]) == ["2", "gone"]
    default = (
        read_delta_table(context, "default_recommendations")
        .query("task == 'buy'")
        .sort_values("rank")
    )
    assert list(zip(default.target_id, default.reason, strict=True)) == [
        ("007", "promoted"),
        ("cape", "popular"),
    ]
