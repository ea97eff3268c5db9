"""Signals from other players: the player's friends, their contacts and their group."""

from collections.abc import Iterator

import numpy as np

from m3rec_core.data.arrays import Floats
from m3rec_core.players import Players
from m3rec_core.scores import SharedScores, SparseScores
from m3rec_core.signals.activity import SHORT_TERM_ACTIVITY, compute_player_activity
from m3rec_core.signals.signal import Reading, Scope, Signal
from m3rec_core.signals.weighting import build_visit_matrix
from m3rec_core.sparse import SparseAccumulator, encode_one_hot, keep_top_k_per_row, normalize_rows

MAX_FRIENDS_PER_PLAYER = 20
"""Only a player's closest friends contribute to their scores."""
MAX_FAVORITES_PER_PLAYER = 8
"""The signal stores this many targets of each player instead of their history."""
MAX_TARGETS_PER_GROUP = 300


class FriendsSignal(Signal):
    """The favorite targets of the player's friends. In a player task, friends of friends."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.accumulator = SparseAccumulator(scope.player_count, scope.size)

    def observe(self, players: Players) -> None:
        if not players.received:  # The game has no task that predicts players.
            return
        pairs = players.tasks[self.scope.task].pairs
        visits = build_visit_matrix(pairs, self.scope.size, players.cutoff_day, half_life_days=14)
        favorites = keep_top_k_per_row(visits, MAX_FAVORITES_PER_PLAYER)
        player_to_row = encode_one_hot(players.player, self.scope.player_count).T.tocsr()
        self.accumulator.add_matrix(player_to_row @ normalize_rows(favorites, prior=1))

    def fit(self, sample: Players) -> None:
        self.favorites = self.accumulator.total  # [all players, targets]

    def read(self, players: Players) -> Iterator[Reading]:
        if not players.received:
            return
        # Both outgoing and incoming actions count, in every task that predicts players.
        closeness = sum(
            build_visit_matrix(
                sequences.pairs, self.scope.player_count, players.cutoff_day, half_life_days=60
            )
            for task in players.received
            for sequences in (players.tasks[task], players.received[task])
        )
        friends = normalize_rows(keep_top_k_per_row(closeness, MAX_FRIENDS_PER_PLAYER), prior=1)
        scores = SparseScores(friends @ self.favorites)
        yield Reading("friend_favorites", scores, reason="friends", proposes=15)


class ContactsSignal(Signal):
    """In a player task: each candidate's actions toward the player, and their overall activity."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.activity_features: dict[str, Floats] = {}  # each [targets]

    def observe(self, players: Players) -> None:
        if self.scope.target_type != "player":
            return
        for name, values in compute_player_activity(players).items():
            if name not in self.activity_features:
                self.activity_features[name] = np.full(self.scope.size, np.nan, np.float32)
            self.activity_features[name][players.player] = values

    def fit(self, sample: Players) -> None:
        self.activity_scores = {
            name: SharedScores(values) for name, values in self.activity_features.items()
        }

    def read(self, players: Players) -> Iterator[Reading]:
        if self.scope.target_type != "player":
            return
        for task, sequences in players.received.items():
            for half_life_days, proposes in ((60, 15), (3, 0)):
                contacts = build_visit_matrix(
                    sequences.pairs, self.scope.size, players.cutoff_day, half_life_days
                )
                name = f"incoming_contacts_{half_life_days}d[{task}]"
                yield Reading(name, SparseScores(contacts), reason="contact", proposes=proposes)
        for name, scores in self.activity_scores.items():
            proposes = 20 if name.startswith(SHORT_TERM_ACTIVITY) else 0
            yield Reading(f"candidate_{name}", scores, reason="active", proposes=proposes)


class GroupPopularitySignal(Signal):
    """Recent popularity within the player's group.

    After `fit`, `popularity` holds the [groups, targets] shares of each group's decayed visits.
    """

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.accumulator = SparseAccumulator(scope.group_count, scope.size)

    def observe(self, players: Players) -> None:
        pairs = players.tasks[self.scope.task].pairs
        members = encode_one_hot(players.group, self.scope.group_count).T.tocsr()
        visits = build_visit_matrix(pairs, self.scope.size, players.cutoff_day, half_life_days=12)
        self.accumulator.add_matrix(members @ visits)

    def fit(self, sample: Players) -> None:
        shares = normalize_rows(self.accumulator.total)
        self.popularity = keep_top_k_per_row(shares, MAX_TARGETS_PER_GROUP)

    def read(self, players: Players) -> Iterator[Reading]:
        scores = encode_one_hot(players.group, self.scope.group_count) @ self.popularity
        yield Reading("group_popularity", SparseScores(scores), reason="group", proposes=15)
