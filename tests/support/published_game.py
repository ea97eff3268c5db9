"""Fixtures with a small published game, for the query, report and command-line tests."""

import json
from datetime import date

import pyarrow as pa
import pytest

from m3rec_jobs.orchestration.parent_selection import create_run_metadata
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.steps import publish
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import load_game
from m3rec_schemas.tables.groups import GROUP_PROFILES, PLAYER_GROUPS
from m3rec_schemas.tables.intermediate import SEQUENCES, TARGETS
from m3rec_schemas.tables.logs import CATALOG
from m3rec_schemas.tables.purchases import PURCHASE_PROBABILITIES
from m3rec_schemas.tables.recommendations import (
    CHOICES,
    DEFAULT_RECOMMENDATIONS,
    METRICS,
    PLAYER_RECOMMENDATIONS,
)

UNSAFE_HTML = "<script>document.title='hacked'</script><img src=x>"
"""Used in names and descriptions, all of which the report must escape."""
TASK = f"buy{UNSAFE_HTML}"
ITEM_NAMES = {"a": UNSAFE_HTML, "b": "=1+1", "c": "Épée, 剣"}
ITEM_IDS = list(ITEM_NAMES)
PLAYER_LOOKUP_SQL = "SELECT target_id FROM player_recommendations_latest WHERE player_id = '007'"


class HandwrittenGame:
    """A game with one task and three items. The real publish step publishes its literal tables."""

    def __init__(self, directory):
        # The paths contain a Hive partition, a glob pattern and a SQL quote.
        self.game_file = directory / "model=x" / "it's [a] game.yaml"
        self.game_file.parent.mkdir()
        settings = {
            "game": UNSAFE_HTML,
            "logs": "logs",
            "warehouse": "it's [a] warehouse",
            "tasks": {TASK: {"events": ["buy"], "predicts": "item", "repeats": False}},
            "purchases": {"task": TASK},
        }
        self.game_file.write_text(json.dumps(settings))
        self.config = load_game(self.game_file)
        self.last_published_run = None
        Warehouse.get_or_create(self.config)

    def create_run(self, day_of_month, lists, purchases=(), ndcg=0.5, run_id=None):
        """Write the tables of an unpublished run in March 2024, and return its context.

        Args:
            day_of_month: The day of the run date.
            lists: Each player's recommendation list, as a string of one-letter item ids.
            purchases: (player_id, item_id, day_of_month) tuples.
            ndcg: The backtest's NDCG@10.
            run_id: By default `run<day_of_month>`.
        """
        run_date = date(2024, 3, day_of_month)
        context = RunContext(self.config, run_date, run_id or f"run{day_of_month}")
        create_run_metadata(self.config, run_date, fresh=True, retrain=True).save_to_run(context)
        rows_by_contract = {
            **_build_recommendation_tables(lists),
            **_build_group_tables(lists),
            **_build_backtest_tables(run_date, ndcg),
            **_build_item_tables(),
            SEQUENCES: [_build_sequence_row(context, player_id, purchases) for player_id in lists],
        }
        for contract, rows in rows_by_contract.items():
            fields = [field for field in contract.schema if not field.name.startswith("run_")]
            context.write_table(contract, pa.Table.from_pylist(rows, pa.schema(fields)), "shard=0")
        RunPlan(cutoff_days=[context.run_day], shard_count=1).save_to_run(context)
        return context

    def publish_run(self, *args, **kwargs):
        """Create a run with the arguments of `create_run`, publish it, and return its context."""
        context = self.create_run(*args, **kwargs)
        publish.run(context)
        self.last_published_run = context
        return context


def _build_recommendation_tables(lists):
    shared_columns = {"task": TASK, "model": "ranker", "score": 1.0, "reason": "similar"}
    entries = [
        {"player_id": player_id, "rank": rank, "target_id": item_id, **shared_columns}
        for player_id, item_ids in lists.items()
        for rank, item_id in enumerate(item_ids, start=1)
    ]
    probabilities = [
        {
            "player_id": entry["player_id"],
            "item_id": entry["target_id"],
            "model": "trees",
            "rank": entry["rank"],
            "probability": 0.5,
            "has_paid": True,
        }
        for entry in entries
    ]
    return {
        PLAYER_RECOMMENDATIONS: entries,
        DEFAULT_RECOMMENDATIONS: [{"rank": 1, "target_id": "c", **shared_columns}],
        PURCHASE_PROBABILITIES: probabilities,
    }


def _build_group_tables(player_ids):
    profile = {"group_id": 0, "size": 3, "share": 1, "description": UNSAFE_HTML, "traits": []}
    return {
        PLAYER_GROUPS: [{"player_id": player_id, "group_id": 0} for player_id in player_ids],
        GROUP_PROFILES: [profile],
    }


def _build_backtest_tables(run_date, ndcg):
    metric_row = {
        "task": TASK,
        "level": "player",
        "model": "ranker",
        "segment": "all",
        "metric": "ndcg",
        "k": 10,
        "value": ndcg,
        "interval": 0.05,
        "players": 3,
        "cut": run_date,
    }
    return {
        METRICS: [metric_row],
        CHOICES: [{"task": TASK, "level": "player", "model": "ranker", "why": UNSAFE_HTML}],
    }


def _build_item_tables():
    return {
        CATALOG: [{"item_id": item_id, "name": name} for item_id, name in ITEM_NAMES.items()],
        TARGETS: [
            {"target_type": "item", "target": index, "target_id": item_id, "first_day": 0}
            for index, item_id in enumerate(ITEM_IDS)
        ],
    }


def _build_sequence_row(context, player_id, purchases):
    day_before_month = context.run_day - context.run_date.day
    actions = [
        {
            "task": 0,
            "target": ITEM_IDS.index(item_id),
            "day": day_before_month + day_of_month,
            "time": day_of_month,
        }
        for buyer_id, item_id, day_of_month in purchases
        if buyer_id == player_id
    ]
    return {
        "player_id": player_id,
        "player": 0,
        "first_day": 0,
        "actions": actions,
        "received": [],
        "blocks": [],
    }


@pytest.fixture
def unpublished_game(tmp_path):
    """A HandwrittenGame without runs."""
    return HandwrittenGame(tmp_path)


@pytest.fixture(scope="session")
def published_game(tmp_path_factory):
    """A HandwrittenGame with three players and two runs. Tests must not change its tables."""
    game = HandwrittenGame(tmp_path_factory.mktemp("published_game"))
    game.publish_run(1, {"007": "ab", "7": "bc", "idle": "ab"})
    purchases = [("007", "a", 2), ("7", "a", 1), ("7", "a", 2), ("7", "c", 2)]
    game.publish_run(2, {"007": "bc", "7": "b", "idle": "ba"}, purchases, ndcg=0.2)
    return game
