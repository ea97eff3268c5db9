"""Score one shard's players on an executor: their lists and their purchase probabilities."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from m3rec_core.data.arrays import Ints
from m3rec_core.players import Players
from m3rec_core.ranking.recommender import PLAYERS_PER_BATCH, Scorer
from m3rec_jobs.datasets.shards import get_shard_name, read_player_column, read_player_ids
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.experiments.assignment import split_by_arm
from m3rec_jobs.models.purchases.storage import load_purchase_models
from m3rec_jobs.ranking.list_rows import build_list_rows
from m3rec_jobs.ranking.purchase_probabilities import build_probability_rows
from m3rec_jobs.ranking.recommenders import create_shard_reader
from m3rec_jobs.ranking.scorers import TaskScorers
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.purchases import PURCHASE_PROBABILITIES
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS

if TYPE_CHECKING:
    from pyspark import Broadcast

RemovalCounts = Counter[tuple[str, str]]
"""The number of removed (player, target) pairs, by task and rule."""


def score_shard(
    scorers_by_task: Broadcast[dict[str, TaskScorers]], context: RunContext, shard: int
) -> RemovalCounts:
    """Write the part of `player_recommendations` and `purchase_probabilities` for `shard`.

    Return the number of candidates that each rule in `scorers_by_task` removed.
    """
    players, player_ids = _read_active_players(context, shard)
    list_tables, removal_counts = _build_player_rows(
        context, scorers_by_task.value, players, player_ids
    )
    _write_shard(context, PLAYER_RECOMMENDATIONS, shard, list_tables)
    probability_tables = _build_probability_tables(context, players, player_ids)
    _write_shard(context, PURCHASE_PROBABILITIES, shard, probability_tables)
    return removal_counts


def build_removal_rows(shard_counts: Iterable[RemovalCounts]) -> list[dict]:
    """Return the rows of `removals`: the sums of `shard_counts`, zeros included."""
    totals = RemovalCounts()
    for counts in shard_counts:
        totals.update(counts)
    return [
        {"task": task, "rule": rule, "candidates": count} for (task, rule), count in totals.items()
    ]


def _read_active_players(context: RunContext, shard: int) -> tuple[Players, pa.Array]:
    """Return the players of `shard` that are within `publish.active_days`, and their ids."""
    players = create_shard_reader(context)[shard]
    player_ids = read_player_ids(context, shard)
    active_days = context.game.publish.active_days
    if active_days is None:
        return players, player_ids
    last_day = read_player_column(context, shard, "last_day").to_numpy()
    rows = np.flatnonzero(last_day > context.run_day - active_days)
    return players.take_rows(rows), player_ids.take(rows)


def _build_player_rows(
    context: RunContext,
    scorers_by_task: Mapping[str, TaskScorers],
    players: Players,
    player_ids: pa.Array,
) -> tuple[list[pa.Table], RemovalCounts]:
    """Return the rows of `player_recommendations`, one table per batch, and the removal counts."""
    tables = []
    removal_counts = RemovalCounts()
    for task, task_scorers in scorers_by_task.items():
        recommender = task_scorers.recommender
        for rule, count in recommender.rules.count_removals(players).items():
            removal_counts[task, rule] = count
        for arm, scorer, arm_rows in _iter_arms(context, task_scorers, player_ids):
            for start in range(0, len(arm_rows), PLAYERS_PER_BATCH):
                rows = arm_rows[start : start + PLAYERS_PER_BATCH]
                lists, capped_count = recommender.recommend_batch(players.take_rows(rows), scorer)
                removal_counts[task, "per_category"] += capped_count
                table = build_list_rows(
                    lists,
                    task,
                    recommender.rules.vocabulary,
                    player_id=player_ids.take(rows),
                    arm=pa.array([arm] * len(rows), pa.string()),
                )
                tables.append(table)
    return tables, removal_counts


def _iter_arms(
    context: RunContext, task_scorers: TaskScorers, player_ids: pa.Array
) -> Iterator[tuple[str | None, Scorer, Ints]]:
    """Yield each arm's name, scorer and rows. Without an experiment, all rows have the arm None."""
    arms = split_by_arm(context, task_scorers.recommender.scope.task, player_ids)
    if not arms:
        yield None, task_scorers.selected_scorer, np.arange(len(player_ids))
    for arm in arms:
        yield arm.arm_name, task_scorers.get_scorer(arm.model), arm.rows


def _build_probability_tables(
    context: RunContext, players: Players, player_ids: pa.Array
) -> list[pa.Table]:
    """Return the rows of `purchase_probabilities`, one table per model and batch."""
    items = load_vocabularies(context)["item"]
    tables = []
    for name, model in load_purchase_models(context, context.run_day).items():
        for batch_index, batch in enumerate(players.iter_batches(PLAYERS_PER_BATCH)):
            batch_ids = player_ids.slice(batch_index * PLAYERS_PER_BATCH, PLAYERS_PER_BATCH)
            scores = model.score_players(batch)
            tables.append(
                build_probability_rows(name, scores, batch, batch_ids, items, context.game)
            )
    return tables


def _write_shard(
    context: RunContext, contract: Contract, shard: int, tables: list[pa.Table]
) -> None:
    if tables:
        context.write_table(contract, pa.concat_tables(tables), get_shard_name(shard))
