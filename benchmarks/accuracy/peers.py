"""Evaluate the peers. Each reports its best of several settings, selected on the test labels."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.environments import import_judge, install_peer_environment
from benchmarks.m3rec.peers import REQUIREMENTS, generate_peer_lists

ListsByPlayer = dict[str, list[str]]
"""The recommended target ids, by player id."""

HALF_LIVES_DAYS = (3, 7, 30, 90, 365)
POPULARITY_WEIGHTS = (0.01, 0.3, 1)
LIST_LENGTH = 11
"""One more than is evaluated, because a player task removes the player from their own list."""
MAX_SRGNN_ACTIONS = 100_000
"""SR-GNN builds a graph per action, and finishes an epoch in time only below this size."""


def evaluate_peers(case, training_seconds: float) -> dict[str, float]:
    """Return each peer's best NDCG@10 on `case`. A neural peer trains for `training_seconds`."""
    labels_by_player = case.truth()
    task = case.tasks[case.task]
    training_events, _ = case.split()
    actions = case.actions(training_events).rename(columns={"player_id": "player", "ts": "time"})
    player_ids = list(labels_by_player)
    repeats = task["repeats"]

    trials: dict[str, Iterable[ListsByPlayer]] = {
        "popular": _iter_popular_lists(actions, player_ids, repeats),
        **_run_ease_and_als(actions, player_ids, repeats),
    }
    if repeats:
        trials["history"] = _iter_history_lists(actions, player_ids)
    neural_peers = ["sasrec"]
    if len(actions) < MAX_SRGNN_ACTIONS and task["predicts"] == "item":
        neural_peers.append("srgnn")
    for name in neural_peers:
        checkpoints = generate_peer_lists(name, actions, player_ids, repeats, training_seconds)
        trials[name] = [lists for _, lists in checkpoints]

    def compute_ndcg(lists: ListsByPlayer) -> float:
        if task["predicts"] == "player":
            lists = _remove_own_ids(lists)
        return import_judge().score(lists, labels_by_player)["ndcg@10"]

    return {name: max(map(compute_ndcg, peer_trials)) for name, peer_trials in trials.items()}


def _remove_own_ids(lists: ListsByPlayer) -> ListsByPlayer:
    return {
        player_id: [target for target in targets if target != player_id]
        for player_id, targets in lists.items()
    }


def _add_decay_weights(actions: pd.DataFrame, half_life_days: float) -> pd.DataFrame:
    age_days = (actions.time.max() - actions.time).dt.days
    return actions.assign(weight=0.5 ** (age_days / half_life_days))


def _compute_popularity(actions: pd.DataFrame, half_life_days: float) -> pd.Series:
    return _add_decay_weights(actions, half_life_days).groupby("target").weight.sum()


def _iter_popular_lists(
    actions: pd.DataFrame, player_ids: list[str], repeats: bool
) -> Iterator[ListsByPlayer]:
    """Yield the lists of recent popularity for each half-life."""
    owned_by_player = {} if repeats else actions.groupby("player").target.agg(set).to_dict()
    for half_life_days in HALF_LIVES_DAYS:
        popularity = _compute_popularity(actions, half_life_days)
        ranking = popularity.sort_values(ascending=False).index.tolist()
        lists = {}
        for player_id in player_ids:
            owned = owned_by_player.get(player_id, ())
            candidates = ranking[: len(owned) + LIST_LENGTH]
            lists[player_id] = [target for target in candidates if target not in owned]
        yield lists


def _iter_history_lists(actions: pd.DataFrame, player_ids: list[str]) -> Iterator[ListsByPlayer]:
    """Yield the lists of each player's own history for each half-life and popularity weight.

    Popularity breaks ties and near-ties, and fills a list when the history is too short.
    """
    popularity = _compute_popularity(actions, half_life_days=14)
    fallback_targets = popularity.nlargest(LIST_LENGTH).index.tolist()
    player_actions = actions[actions.player.isin(player_ids)]
    for half_life_days, popularity_weight in product((*HALF_LIVES_DAYS, 180), POPULARITY_WEIGHTS):
        weighted_actions = _add_decay_weights(player_actions, half_life_days)
        pairs = weighted_actions.groupby(["player", "target"], as_index=False).weight.sum()
        pairs["weight"] += popularity_weight * pairs.target.map(popularity / popularity.max())
        lists = pairs.sort_values("weight", ascending=False).groupby("player").target.agg(list)
        yield {player_id: targets + fallback_targets for player_id, targets in lists.items()}


def _run_ease_and_als(
    actions: pd.DataFrame, player_ids: list[str], repeats: bool
) -> dict[str, list[ListsByPlayer]]:
    """Run `ease_and_als.py` in SASRec's environment, which has RecTools and implicit."""
    interpreter = install_peer_environment("sasrec", *REQUIREMENTS["sasrec"])
    with TemporaryDirectory() as directory:
        actions_path = f"{directory}/actions.csv"
        actions.to_csv(actions_path, index=False)
        process = subprocess.run(
            [interpreter, Path(__file__).with_name("ease_and_als.py")],
            input=json.dumps([actions_path, player_ids, repeats]),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return json.loads(process.stdout.splitlines()[-1])
