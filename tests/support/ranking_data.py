"""Build small games as arrays, without Spark."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from m3rec_core.data.arrays import compute_offsets
from m3rec_core.data.catalog import Catalog
from m3rec_core.data.time_series import DailySeries, GroupAssignments, Sequences
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.players import Players
from m3rec_core.ranking.recommender import Recommender
from m3rec_core.ranking.rules import RuleEngine
from m3rec_core.signals.signal import Scope
from m3rec_schemas.config.rules import TaskRules
from m3rec_schemas.config.tasks import TaskConfig

CUTOFF_DAY = 100  # 1970-04-11
MICROSECONDS_PER_DAY = 86_400_000_000
TASKS = {
    "download": TaskConfig(events=("download",), predicts="item", repeats=False),
    "play": TaskConfig(events=("play",), predicts="item", repeats=True),
    "friend": TaskConfig(events=("friend",), predicts="player", repeats=False),
}
PLAYS_BY_POPULARITY = [
    (player, item, CUTOFF_DAY) for item in range(6) for player in range(1, 7 - item)
]
"""Actions of 7 players. Item 0 is the most popular and item 5 the least. Player 0 has none."""


def build_sequences(actions, player_count):
    """Return the sequences of `player_count` players from (player, target, day) `actions`."""
    sorted_actions = sorted(actions, key=lambda action: (action[0], action[2]))
    rows = np.array(sorted_actions, np.int32).reshape(-1, 3)
    player, target, day = np.ascontiguousarray(rows.T)
    offsets = compute_offsets(np.bincount(player, minlength=player_count))
    return Sequences(offsets, day, target, day.astype(np.int64) * MICROSECONDS_PER_DAY)


def reverse_actions(actions):
    """Swap the player and the target of each of `actions`."""
    return [(target, player, day) for player, target, day in actions]


def build_players(player_count, groups=None, blocks=(), cutoff_day=CUTOFF_DAY, **actions_by_task):
    """Return players who are known from day 0. Without `groups`, all are in group 0."""
    if groups is None:
        groups = [0] * player_count
    tasks = {task: build_sequences(actions_by_task.get(task, []), player_count) for task in TASKS}
    incoming_friendships = reverse_actions(actions_by_task.get("friend", []))
    return Players(
        cutoff_day=cutoff_day,
        player=np.arange(player_count),
        first_day=np.zeros(player_count, np.int32),
        tasks=tasks,
        received={"friend": build_sequences(incoming_friendships, player_count)},
        blocks=build_sequences([*blocks, *reverse_actions(blocks)], player_count),
        daily=DailySeries.create_empty(player_count),
        memberships=GroupAssignments(
            offsets=np.arange(player_count + 1),
            day=np.zeros(player_count, np.int32),
            group=np.array(groups, np.int32),
        ),
    )


def build_catalog(item_count, **columns):
    """Return a catalog of listed items released on day 0, with the fields in `columns` replaced."""
    catalog = Catalog.from_release_days(np.zeros(item_count))
    arrays = {name: np.array(values) for name, values in columns.items()}
    return replace(catalog, is_listed=np.ones(item_count, bool), **arrays)


def build_scope(task, players, catalog):
    """Return the scope of `task` at the cutoff day of `players`, with the item `catalog`."""
    return Scope(
        task=task,
        cutoff_day=players.cutoff_day,
        tasks=TASKS,
        catalogs={"item": catalog, "player": Catalog.from_release_days(np.zeros(len(players)))},
        group_count=players.group.max(initial=0) + 1,
        new_days=14,
    )


def build_recommender(task, players, catalog, k=10, **rule_settings):
    """Return a fitted recommender without trained models. A target's id is its index as text."""
    scope = build_scope(task, players, catalog)
    ids = pa.array(map(str, range(scope.size)), pa.string())
    rules = RuleEngine(scope, TaskRules(**rule_settings), Vocabulary(ids, np.zeros(scope.size)))
    recommender = Recommender(rules, model_signals={}, k=k)
    recommender.observe(players)
    recommender.fit(players)
    return recommender


def recommend_popular(recommender, players):
    """Return the lists of the `popular` model for `players`."""
    return recommender.recommend_players(players, recommender.popularity)


def list_popular_targets(k=4, catalog=None, **rule_settings):
    """Return player 0's `popular` list for `PLAYS_BY_POPULARITY`, under `rule_settings`."""
    if catalog is None:
        catalog = build_catalog(6)
    players = build_players(7, play=PLAYS_BY_POPULARITY)
    recommender = build_recommender("play", players, catalog, k, **rule_settings)
    return strip_padding(recommend_popular(recommender, players))[0]


def strip_padding(lists):
    """Return the targets of `lists` as Python lists, without the padding."""
    return [[target for target in row if target >= 0] for row in lists.targets.tolist()]


def generate_random_game(
    seed, player_count=60, item_count=24, cutoff_day=CUTOFF_DAY, plays_per_player=12
):
    """Return players and their item catalog.

    In 90% of actions, the target's index has the same parity as the player's. The last player has
    no actions.
    """
    rng = np.random.default_rng(seed)

    def draw_actions(actions_per_player, target_count):
        action_count = actions_per_player * player_count
        player = rng.integers(player_count - 1, size=action_count)
        target = rng.integers(target_count // 2, size=action_count) * 2 + player % 2
        target ^= rng.random(action_count) < 0.1
        day = rng.integers(cutoff_day + 1, size=action_count)
        return list(zip(player, target, day, strict=True))

    players = build_players(
        player_count,
        groups=rng.integers(3, size=player_count),
        blocks=draw_actions(1, player_count)[: player_count // 4],
        cutoff_day=cutoff_day,
        download=draw_actions(plays_per_player // 3, item_count),
        play=draw_actions(plays_per_player, item_count),
        friend=draw_actions(2, player_count),
    )
    catalog = build_catalog(
        item_count,
        category=rng.integers(-1, 4, item_count),
        creator=rng.integers(-player_count, player_count, item_count).clip(-1),
        price=rng.random(item_count) * 10,
        release_day=rng.choice([0.0, 0.0, cutoff_day - 3], item_count),
        available_until=rng.choice([np.nan] * 6 + [cutoff_day, cutoff_day + 1], item_count),
    )
    return players, catalog


def fit_signal(signal_type, task, players, catalog, shard_size=1000):
    """Return a `signal_type` that has observed `players` in shards of `shard_size`, fitted."""
    signal = signal_type(build_scope(task, players, catalog))
    for shard in players.iter_batches(shard_size):
        signal.observe(shard)
    signal.fit(players)
    return signal


def read_dense_scores(signal, players):
    """Return the [players, targets] scores of each reading of `signal`, by name."""
    targets = np.tile(np.arange(signal.scope.size, dtype=np.int32), (len(players), 1))
    return {reading.name: reading.scores.gather_scores(targets) for reading in signal.read(players)}
