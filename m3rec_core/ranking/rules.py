"""The rules that exclude targets from lists, for all players or for some."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Bools
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter
from m3rec_core.signals.signal import Scope
from m3rec_core.sparse import SparseAccumulator, encode_one_hot
from m3rec_schemas.config.rules import TaskRules

BY_MAJORITY = ("owned", "friend")
"""The rules that exclude a target for a group if they exclude it for over half of the members.

Every other rule excludes a target for a group if it does so for any member.
"""


class RuleEngine:
    """Evaluates one task's rules for the day after `scope.cutoff_day`.

    `config` holds the task's settings, and `vocabulary` resolves the ids in them. Call `observe`
    once for every shard before building a filter or counting removals.
    """

    def __init__(self, scope: Scope, config: TaskRules, vocabulary: Vocabulary) -> None:
        self.scope = scope
        self.config = config
        self.vocabulary = vocabulary
        self.group_sizes = np.zeros(scope.group_count, np.int64)
        # By task, a [targets] mask of those that any player has interacted with.
        self._interacted = {
            task: np.zeros(scope.size, bool) for task in (scope.task, *scope.sibling_tasks)
        }
        # By rule, the [groups, targets] counts of members for whom the rule excludes the target.
        self._excluded_member_counts = defaultdict[str, SparseAccumulator](
            partial(SparseAccumulator, scope.group_count, scope.size)
        )

    def observe(self, players: Players) -> None:
        """Record the targets and the group exclusions of `players`, one shard."""
        for task, interacted in self._interacted.items():
            interacted[players.tasks[task].target] = True
        members = encode_one_hot(players.group, self.scope.group_count).T.tocsr()
        self.group_sizes += np.diff(members.indptr)
        for rule, excluded in self.build_player_exclusions(players).items():
            self._excluded_member_counts[rule].add_matrix(members @ excluded)

    def build_player_filter(self, players: Players) -> CandidateFilter:
        """Return the filter with one row for each of `players`."""
        return self._build_filter(len(players), self.build_player_exclusions(players).values())

    def build_group_filter(self) -> CandidateFilter:
        """Return the filter with one row for each group."""
        exclusions = []
        for rule, accumulator in self._excluded_member_counts.items():
            member_counts = accumulator.total.copy()
            if rule in BY_MAJORITY:
                group_sizes = np.repeat(self.group_sizes, np.diff(member_counts.indptr))
                member_counts.data[2 * member_counts.data <= group_sizes] = 0
            exclusions.append(member_counts)
        return self._build_filter(self.scope.group_count, exclusions)

    def build_default_filter(self) -> CandidateFilter:
        """Return the one-row filter for a player who is not in the logs yet."""
        return self._build_filter(1, [])

    def build_exclusion_matrix(self, players: Players) -> csr_array:
        """Return [players, targets], positive where a rule excludes the target for the player.

        It leaves out `global_exclusions`, so it is valid before all shards are observed.
        """
        return self._sum_exclusions(len(players), self.build_player_exclusions(players).values())

    def build_player_exclusions(self, players: Players) -> dict[str, csr_array]:
        """Return, by rule, a [players, targets] matrix with a 1 for each excluded target."""
        scope = self.scope
        task_config = scope.task_config
        exclusions = {}
        if not task_config.repeats:
            exclusions["owned"] = players.tasks[scope.task].to_csr(scope.size).sign()
        if scope.target_type == "player":
            if task_config.mutual and not task_config.repeats:
                exclusions["friend"] = players.received[scope.task].to_csr(scope.size).sign()
            exclusions["self"] = encode_one_hot(players.player, scope.size)
            exclusions["block"] = players.blocks.to_csr(scope.size).sign()
        if self._targets_by_creator.nnz:
            exclusions["creator"] = self._targets_by_creator[players.player]
        return exclusions

    def count_removals(self, players: Players) -> dict[str, int]:
        """Return, by rule, the number of (player, target) pairs that it removes for `players`.

        Only targets in `is_in_task` count, and each pair counts for the first rule that removes it.
        """
        counts = {}
        is_remaining = self.is_in_task
        for rule, is_excluded in self.global_exclusions.items():
            counts[rule] = int((is_remaining & is_excluded).sum()) * len(players)
            is_remaining = is_remaining & ~is_excluded
        removed = self._sum_exclusions(len(players), [])
        for rule, excluded in self.build_player_exclusions(players).items():
            previous_count = is_remaining[removed.indices].sum()
            removed = removed + excluded
            counts[rule] = int(is_remaining[removed.indices].sum() - previous_count)
        return counts

    @cached_property
    def is_in_task(self) -> Bools:
        """[targets]: whether the target belongs to this task.

        Item tasks share one vocabulary, although one may be about maps and another about coins.
        """
        if self.scope.target_type != "item":
            return np.ones(self.scope.size, bool)
        is_in_task = self._infer_task_items()
        if not is_in_task.any():
            is_in_task = np.ones(self.scope.size, bool)
        promoted_ids = [promotion.target for promotion in self.config.promoted]
        return is_in_task | self._build_id_mask([*(self.config.allow or ()), *promoted_ids])

    @cached_property
    def global_exclusions(self) -> dict[str, Bools]:
        """By rule, a [targets] mask of those that it excludes for all players."""
        exclusions = {
            "availability": ~self.scope.catalog.is_available_on(self.scope.cutoff_day + 1),
            "deny": self._build_id_mask(self.config.deny),
        }
        if self.config.allow is not None:
            exclusions["allow"] = ~self._build_id_mask(self.config.allow)
        return exclusions

    @cached_property
    def is_eligible(self) -> Bools:
        """[targets]: whether the target belongs to this task and is not globally excluded."""
        return self.is_in_task & ~np.any(list(self.global_exclusions.values()), axis=0)

    @cached_property
    def _targets_by_creator(self) -> csr_array:
        """[all players, targets]: a 1 for each target that the player created."""
        return encode_one_hot(self.scope.catalog.creator, self.scope.player_count).T.tocsr()

    def _infer_task_items(self) -> Bools:
        """Return a [targets] mask of the items of this task and of tasks that share items with it.

        A catalog item without interactions is included unless only other tasks use its category.
        """
        catalog = self.scope.catalog
        in_this_task = self._interacted[self.scope.task]
        overlapping_masks = [
            mask for mask in self._interacted.values() if (mask & in_this_task).any()
        ]
        in_overlapping_task = np.any([in_this_task, *overlapping_masks], axis=0)
        in_any_task = np.any(list(self._interacted.values()), axis=0)
        task_categories = [-1, *np.unique(catalog.category[in_this_task])]
        foreign_categories = np.setdiff1d(catalog.category[in_any_task], task_categories)
        has_foreign_category = np.isin(catalog.category, foreign_categories)
        return in_overlapping_task | (catalog.is_listed & ~in_any_task & ~has_foreign_category)

    def _build_filter(self, row_count: int, exclusions: Iterable[csr_array]) -> CandidateFilter:
        return CandidateFilter(self.is_eligible, self._sum_exclusions(row_count, exclusions))

    def _sum_exclusions(self, row_count: int, exclusions: Iterable[csr_array]) -> csr_array:
        return sum(exclusions, csr_array((row_count, self.scope.size), dtype=np.float32))

    def _build_id_mask(self, ids: Sequence[str]) -> Bools:
        return np.isin(np.arange(self.scope.size), self.vocabulary.find_indices(ids))
