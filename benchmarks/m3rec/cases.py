"""The judge's cases as `Players` in memory, so that M3Rec can be measured without Spark."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.m3rec.actions import build_players
from m3rec_core.players import Players
from m3rec_schemas.config.tasks import TaskConfig


def load_case_players(case: Any, task_names: list[str]) -> tuple[Players, dict[str, TaskConfig]]:
    """Return the players of `case` with all days of its data, and the tasks in `task_names`."""
    events = case.load()
    tasks = {name: TaskConfig(**case.tasks[name]) for name in task_names}
    player_ids = pd.Index(pd.concat([events.player_id, events.get("friend_id")]).dropna().unique())
    events = events.assign(
        player=player_ids.get_indexer(events.player_id),
        time=events.ts.dt.as_unit("s").astype("int64"),
    )
    task_actions = {}
    received_actions = {}
    for name, task in tasks.items():
        task_events = events[events.event.isin(task.events)]
        if task.predicts == "player":
            actions = _assign_targets(task_events, "friend_id", player_ids)
            received_actions[name] = actions.rename(
                columns={"player": "target", "target": "player"}
            )
        else:
            item_ids = pd.Index(events.item_id.dropna().unique())
            actions = _assign_targets(task_events, "item_id", item_ids)
        task_actions[name] = actions
    return build_players(task_actions, received_actions), tasks


def parse_day(iso_date: str) -> int:
    """Return `iso_date` in days since 1970-01-01."""
    return int(np.datetime64(iso_date, "D").astype(int))


def _assign_targets(events: pd.DataFrame, id_column: str, target_ids: pd.Index) -> pd.DataFrame:
    """Return the `events` whose `id_column` is in `target_ids`, with its index as `target`."""
    return events.assign(target=target_ids.get_indexer(events[id_column])).query("target >= 0")
