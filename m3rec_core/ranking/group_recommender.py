"""Recommendation lists for groups of players."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from m3rec_core.data.decay import compute_decay
from m3rec_core.players import Players
from m3rec_core.ranking.lists import RecommendationLists
from m3rec_core.ranking.recommender import Recommender, Scorer
from m3rec_core.scores import Scores, SparseScores
from m3rec_core.signals.models import ProbabilityScores
from m3rec_core.signals.signal import Reading
from m3rec_core.signals.social import GroupPopularitySignal
from m3rec_core.sparse import (
    build_csr_from_lists,
    encode_one_hot,
    keep_top_k_per_row,
    normalize_rows,
)

MAX_AGGREGATED_MEMBERS = 150
"""The `members` model aggregates the lists of this many most recently active members."""
MEMBER_HALF_LIFE_DAYS = 30


@dataclass(frozen=True)
class GroupRecommender:
    """The group models of one task, on top of the task's fitted `recommender`."""

    recommender: Recommender
    sample: Players
    """The players that represent their groups."""
    score_groups: Callable[[Players, int], Scores] | None
    """M3Rec's log-probabilities for given members and a group count. Only the main task has it."""

    @property
    def model_names(self) -> tuple[str, ...]:
        """The available group models. The first is the baseline."""
        if self.score_groups is None:
            return ("popular", "members")
        return ("popular", "members", "m3rec")

    def recommend_groups(self, model_name: str, player_scorer: Scorer) -> RecommendationLists:
        """Return the [groups, k] lists of `model_name`, one of `model_names`.

        The `members` model aggregates the player lists of `player_scorer`.
        """
        reading = Reading(model_name, self._compute_scores(model_name, player_scorer), "group")
        candidate_filter = self.recommender.rules.build_group_filter()
        return self.recommender.recommend_from_reading(reading, candidate_filter)

    def _compute_scores(self, model_name: str, player_scorer: Scorer) -> Scores:
        if model_name == "m3rec" and self.score_groups is not None:
            group_count = self.recommender.scope.group_count
            log_probabilities = self.score_groups(self.sample, group_count)
            return ProbabilityScores(log_probabilities, np.ones(group_count, bool))
        if model_name == "members":
            return self._aggregate_member_lists(player_scorer)
        signal = cast(GroupPopularitySignal, self.recommender.signals["group"])
        return SparseScores(signal.popularity)

    def _aggregate_member_lists(self, player_scorer: Scorer) -> Scores:
        """Sum the members' lists, discounted by rank and by the member's days of inactivity."""
        scope = self.recommender.scope
        last_action = self.sample.tasks[scope.task].select_last(1)
        idle_days = scope.cutoff_day - last_action.day
        player_weights = np.zeros(len(self.sample), np.float32)
        player_weights[last_action.row] = compute_decay(idle_days, MEMBER_HALF_LIFE_DAYS)
        membership = encode_one_hot(self.sample.group, scope.group_count)
        # The offset keeps members without any action as entries of the sparse matrix.
        member_weights = membership.multiply(player_weights[:, None] + 1e-30).T.tocsr()
        top_member_weights = keep_top_k_per_row(member_weights, MAX_AGGREGATED_MEMBERS)
        member_rows = np.unique(top_member_weights.indices)

        members = self.sample.take_rows(member_rows)
        targets = self.recommender.recommend_players(members, player_scorer).targets
        rank_discounts = 1 / np.log2(np.arange(targets.shape[1]) + 2)
        rank_scores = build_csr_from_lists(
            targets, np.broadcast_to(rank_discounts, targets.shape), scope.size
        )
        return SparseScores(normalize_rows(top_member_weights[:, member_rows]) @ rank_scores)
