"""Spark transforms from events to the actions of each task."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from m3rec_schemas.config.tasks import TARGET_COLUMNS, TargetType
from m3rec_schemas.game import GameConfig

REFUND_CONDITION = "coalesce(quantity < 0 OR amount < 0, false)"
LIST_COLUMNS = ("actions", "received", "blocks")
"""The list columns of `SEQUENCES`. An entry's `list` is an index into this tuple."""

_ACTIONS, _RECEIVED, _BLOCKS = range(len(LIST_COLUMNS))
_BLOCK_TASK = -1
_IS_BLOCK = f"task = {_BLOCK_TASK}"
_EXPLODE_BOTH_PLAYERS = f"""inline(array(
    struct(player_id AS owner, target_id AS peer, if({_IS_BLOCK}, {_BLOCKS}, {_ACTIONS}) AS list),
    struct(target_id AS owner, player_id AS peer, if({_IS_BLOCK}, {_BLOCKS}, {_RECEIVED}) AS list)
)) AS (player_id, target_id, list)"""


def build_list_entries(events: DataFrame, targets: DataFrame, game: GameConfig) -> DataFrame:
    """Return a row for each entry of the players' `LIST_COLUMNS`.

    The columns are `player_id`, `list`, `task`, `target` (an index into the vocabulary `targets`),
    `day`, `time` in microseconds and `sort_hash`. An action or block between two players gives
    each of them an entry.
    """
    shared_columns = ("task", "target_type", "day", "ts")
    target_key = ["target_type", "target_id"]
    indices = targets.select(*target_key, "target")
    is_player = F.col("target_type") == "player"
    player_entries = (
        select_task_actions(events, game, "player")
        .unionByName(_select_blocks(events, game))
        .selectExpr(_EXPLODE_BOTH_PLAYERS, *shared_columns)
        .join(indices.where(is_player), target_key)
    )
    item_entries = (
        select_task_actions(events, game, "item", "category")
        .select("player_id", "target_id", F.lit(_ACTIONS).alias("list"), *shared_columns)
        .join(F.broadcast(indices.where(~is_player)), target_key)
    )
    time = F.unix_micros("ts")
    return player_entries.unionByName(item_entries).select(
        "player_id",
        "list",
        "task",
        "target",
        "day",
        time.alias("time"),
        # A hash breaks ties in time, because a model would learn an order by id.
        F.xxhash64("player_id", time, "target_id").alias("sort_hash"),
    )


def select_task_actions(
    events: DataFrame, game: GameConfig, *target_types: TargetType
) -> DataFrame:
    """Return a row for each of `events` and each task of `target_types` that it belongs to.

    A row has the event's columns, `task` (the index in the game file), `target_type` and
    `target_id`. Refunds are not actions of the purchase task.
    """
    tasks = {name: task for name, task in game.tasks.items() if task.predicts in target_types}

    def select_target_id(task_name: str) -> Column:
        if task_name not in tasks:
            return F.lit(None).cast("string")
        is_action = F.col("event").isin(*tasks[task_name].events)
        if game.purchases and game.purchases.task == task_name:
            is_action &= ~F.expr(REFUND_CONDITION)
        return F.when(is_action, F.col(TARGET_COLUMNS[tasks[task_name].predicts]))

    event_names = [name for task in tasks.values() for name in task.events]
    target_id_by_task = F.array(*map(select_target_id, game.tasks))
    target_type_by_task = F.array(*(F.lit(task.predicts) for task in game.tasks.values()))
    return (
        events.where(F.col("event").isin(event_names))
        .select("*", F.posexplode(target_id_by_task).alias("task", "target_id"))
        .where(F.col("target_id").isNotNull())
        .withColumn("target_type", F.get(target_type_by_task, F.col("task")))
    )


def _select_blocks(events: DataFrame, game: GameConfig) -> DataFrame:
    """Return the block events, with the columns of `select_task_actions`."""
    is_block = F.col("event").isin(*game.block_events) & F.col("friend_id").isNotNull()
    return events.where(is_block).withColumns(
        {
            "task": F.lit(_BLOCK_TASK),
            "target_type": F.lit("player"),
            "target_id": F.col("friend_id"),
        }
    )
