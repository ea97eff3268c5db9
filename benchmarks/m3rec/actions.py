"""Generate tables of actions, and convert them to the `Players` that M3Rec reads.

A table has the columns `player` and `target`, which are indices, and `time`, in seconds.
"""

import numpy as np
import pandas as pd

from m3rec_core.data.arrays import compute_offsets
from m3rec_core.data.time_series import DailySeries, GroupAssignments, Sequences
from m3rec_core.players import Players

SECONDS_PER_DAY = 86_400


def build_players(
    task_actions: dict[str, pd.DataFrame], received_actions: dict[str, pd.DataFrame]
) -> Players:
    """Return players without groups, whose cutoff day is the day of the last action.

    `task_actions` and `received_actions` hold a table for each entry of `Players.tasks` and
    `Players.received`.
    """
    all_actions = pd.concat([*task_actions.values(), *received_actions.values()])
    player_count = int(all_actions.player.max()) + 1
    cutoff_day = int(all_actions.time.max() // SECONDS_PER_DAY)
    first_time = (
        all_actions.groupby("player")
        .time.min()
        .reindex(range(player_count), fill_value=cutoff_day * SECONDS_PER_DAY)
    )
    return Players(
        cutoff_day=cutoff_day,
        player=np.arange(player_count),
        first_day=first_time.to_numpy(np.int64) // SECONDS_PER_DAY,
        tasks={
            name: _build_sequences(actions, player_count) for name, actions in task_actions.items()
        },
        received={
            name: _build_sequences(actions, player_count)
            for name, actions in received_actions.items()
        },
        blocks=Sequences.create_empty(player_count),
        daily=DailySeries.create_empty(player_count),
        memberships=GroupAssignments.create_empty(player_count),
    )


def generate_actions(
    history_length: int, item_count: int, action_count: int = 400_000
) -> pd.DataFrame:
    """Return `action_count` actions, with `history_length` of them per player.

    Each of the `item_count` items occurs at least once, and the other actions follow Zipf's law.
    """
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(10, item_count + 10)
    drawn_items = rng.choice(item_count, action_count - item_count, p=weights / weights.sum())
    target = rng.permutation(np.concatenate([np.arange(item_count), drawn_items]))
    action_index = np.arange(action_count)
    return pd.DataFrame(
        {"player": action_index // history_length, "target": target, "time": action_index}
    )


def _build_sequences(actions: pd.DataFrame, player_count: int) -> Sequences:
    """Sort `actions` by player and time. Actions with equal times get a random order."""
    actions = actions.sample(frac=1, random_state=0).sort_values(["player", "time"], kind="stable")
    time = actions.time.to_numpy(np.int64)
    return Sequences(
        offsets=compute_offsets(np.bincount(actions.player, minlength=player_count)),
        day=(time // SECONDS_PER_DAY).astype(np.int32),
        target=actions.target.to_numpy(np.int32),
        time=time,
    )
