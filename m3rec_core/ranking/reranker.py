"""Turn a model's best targets into final lists: promotions, new items, category caps, fallback."""

import math
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from m3rec_core.data.arrays import Bools, Ints
from m3rec_core.ranking.lists import MODEL_CODES, REASON_CODES, RecommendationLists
from m3rec_core.ranking.rules import RuleEngine
from m3rec_core.scores import CandidateFilter, SharedScores
from m3rec_schemas.config.rules import Promotion, TaskRules
from m3rec_schemas.days import to_date

# The types of slot in a final list.
RANKED_SLOT = 0
PROMOTED_SLOT = 1
NEW_ITEM_SLOT = 2  # holds a target that is listed only because of `new_share`


def list_active_promotions(config: TaskRules, cutoff_day: int) -> list[Promotion]:
    """Return the promotions in `config` that apply on the day after `cutoff_day`, by rank."""
    list_date = to_date(cutoff_day + 1)
    promotions = [
        promotion
        for promotion in config.promoted
        if promotion.start <= list_date <= promotion.until
    ]
    return sorted(promotions, key=lambda promotion: promotion.rank)


@dataclass(frozen=True)
class Reranker:
    """Builds lists of length `k`. The most popular targets follow where a model has too few."""

    k: int
    fallback_scores: SharedScores
    fallback_targets: Ints  # the eligible targets, most popular first
    promotions: Ints  # [promotions, 2]: the target and its zero-based slot
    is_new: Bools  # [targets]
    min_new_count: int  # per list
    category: Ints  # [targets]
    category_cap: int  # the maximum number of targets of one category per list

    @classmethod
    def from_rules(cls, rules: RuleEngine, fallback_scores: SharedScores, k: int) -> Reranker:
        """Return the reranker for `rules`, which fills short lists in `fallback_scores` order."""
        promotions = list_active_promotions(rules.config, rules.scope.cutoff_day)
        targets = rules.vocabulary.find_indices([promotion.target for promotion in promotions])
        slots = [promotion.rank - 1 for promotion in promotions]
        is_eligible = np.append(rules.is_eligible, False)[targets]  # An unknown id has index -1.
        return cls(
            k=k,
            fallback_scores=fallback_scores,
            fallback_targets=fallback_scores.order[rules.is_eligible[fallback_scores.order]],
            promotions=np.column_stack([targets, slots]).astype(np.int32)[is_eligible],
            is_new=rules.scope.is_new,
            # Without rounding, an inexact product just above an integer would add a slot.
            min_new_count=math.ceil(round(rules.config.new_share * k, 9)),
            category=rules.scope.catalog.category,
            category_cap=rules.config.per_category or k,
        )

    @property
    def input_length(self) -> int:
        """The length of the lists to pass to `rerank_lists`: above `k` if it may skip targets."""
        if self.category_cap >= self.k and not self.min_new_count:
            return self.k
        return max(10 * self.k, 100)

    def rerank_lists(
        self, model_lists: RecommendationLists, candidate_filter: CandidateFilter
    ) -> tuple[RecommendationLists, int]:
        """Return the [rows, k] final lists for `model_lists`, with only eligible targets.

        The second result is the number of the model's targets that the category cap skipped.
        """
        targets, slot_types, capped_count = _fill_lists(
            model_targets=model_lists.targets,
            fallback_targets=self.fallback_targets,
            new_fallback_indices=self._new_fallback_indices,
            promotions=self.promotions,
            is_new=self.is_new,
            min_new_count=self.min_new_count,
            category=self.category,
            category_cap=self.category_cap,
            k=self.k,
            max_length=self._max_length,
            excluded_offsets=candidate_filter.excluded.indptr,
            excluded_targets=candidate_filter.excluded.indices,
        )
        return self._annotate_targets(targets, slot_types, model_lists), capped_count

    def _annotate_targets(
        self, targets: Ints, slot_types: Ints, model_lists: RecommendationLists
    ) -> RecommendationLists:
        """Add each target's score, model and reason, from `model_lists` or else the fallback."""
        is_match = targets[:, :, None] == model_lists.targets[:, None, :]
        is_from_model = is_match.any(axis=2)
        model_columns = is_match.argmax(axis=2)

        def merge_values(model_values: np.ndarray, fallback_values: np.ndarray | int) -> np.ndarray:
            values = np.take_along_axis(model_values, model_columns, axis=1)
            return np.where(is_from_model, values, fallback_values)

        fallback_scores = self.fallback_scores.gather_scores(targets)
        is_new_and_unvisited = (fallback_scores == 0) & np.append(self.is_new, False)[targets]
        fallback_reasons = np.where(
            is_new_and_unvisited, REASON_CODES["new"], REASON_CODES["popular"]
        )
        reason_codes = merge_values(model_lists.reason_codes, fallback_reasons)
        reason_codes[slot_types == PROMOTED_SLOT] = REASON_CODES["promoted"]
        reason_codes[slot_types == NEW_ITEM_SLOT] = REASON_CODES["new"]
        return RecommendationLists(
            targets=targets,
            scores=merge_values(model_lists.scores, fallback_scores),
            model_codes=merge_values(model_lists.model_codes, MODEL_CODES["popular"]),
            reason_codes=reason_codes,
        )

    @cached_property
    def _max_length(self) -> int:
        """The length of the longest list that the eligible targets and the category cap permit."""
        category_sizes = np.bincount(self.category[self.fallback_targets] + 1, minlength=1)
        uncategorized_count = category_sizes[0]
        categorized_count = np.minimum(category_sizes[1:], self.category_cap).sum()
        return int(min(self.k, uncategorized_count + categorized_count))

    @cached_property
    def _new_fallback_indices(self) -> Ints:
        return np.flatnonzero(self.is_new[self.fallback_targets])


@numba.njit(cache=True, nogil=True)
def _fill_lists(
    model_targets: Ints,
    fallback_targets: Ints,
    new_fallback_indices: Ints,
    promotions: Ints,
    is_new: Bools,
    min_new_count: int,
    category: Ints,
    category_cap: int,
    k: int,
    max_length: int,
    excluded_offsets: Ints,
    excluded_targets: Ints,
) -> tuple[Ints, Ints, int]:
    """Return the [rows, k] targets and slot types, and the count that `category_cap` skipped.

    A row's queue is its `model_targets` followed by `fallback_targets`. The row selects its
    promotions, then the first new targets of the queue, then the first remaining targets.
    """
    row_count, model_length = model_targets.shape
    targets = np.full((row_count, k), -1, np.int32)
    slot_types = np.full((row_count, k), RANKED_SLOT, np.int8)
    # The last row for which each target was excluded or selected, so no row has to reset it.
    unavailable_in_row = np.full(len(is_new), -1, np.int32)
    category_counts = np.zeros(len(is_new) + 1, np.int32)  # The last entry counts category -1.
    selected = np.empty(k, np.int32)
    positions = np.empty(k, np.int64)  # a promotion's slot, or another target's queue position
    capped_count = 0

    def get_queue_target(row: int, position: int) -> int:
        if position < model_length:
            return model_targets[row, position]
        return fallback_targets[position - model_length]

    def try_select(row: int, target: int, position: int, selected_count: int) -> bool:
        is_capped = category[target] >= 0 and category_counts[category[target]] >= category_cap
        if unavailable_in_row[target] == row or is_capped:
            return False
        unavailable_in_row[target] = row
        selected[selected_count] = target
        positions[selected_count] = position
        category_counts[category[target]] += 1
        return True

    for row in range(row_count):
        unavailable_in_row[excluded_targets[excluded_offsets[row] : excluded_offsets[row + 1]]] = (
            row
        )
        selected_count = 0
        for target, slot in promotions:
            if selected_count < k and try_select(row, target, slot, selected_count):
                selected_count += 1
        promoted_count = selected_count

        new_count = is_new[selected[:selected_count]].sum()
        for index in range(model_length + len(new_fallback_indices)):
            if new_count >= min_new_count or selected_count == k:
                break
            position = index
            if index >= model_length:
                position = model_length + new_fallback_indices[index - model_length]
            target = get_queue_target(row, position)
            if target >= 0 and is_new[target] and try_select(row, target, position, selected_count):
                selected_count += 1
                new_count += 1
        reserved_count = selected_count

        scanned_count = 0
        for position in range(model_length + len(fallback_targets)):
            if selected_count >= max_length:
                break
            scanned_count = position + 1
            target = get_queue_target(row, position)
            if target >= 0 and unavailable_in_row[target] != row:
                if try_select(row, target, position, selected_count):
                    selected_count += 1
                elif position < model_length:
                    capped_count += 1

        order = _order_selection(positions[:selected_count], promoted_count)
        for slot, index in enumerate(order):
            targets[row, slot] = selected[index]
            if index < promoted_count:
                slot_types[row, slot] = PROMOTED_SLOT
            elif index < reserved_count and positions[index] > scanned_count:
                slot_types[row, slot] = NEW_ITEM_SLOT
        category_counts[category[selected[:selected_count]]] = 0
    return targets, slot_types, capped_count


@numba.njit(cache=True, nogil=True)
def _order_selection(positions: Ints, promoted_count: int) -> Ints:
    """Return the indices of a row's selected targets, in the order of the final list.

    The first `promoted_count` of `positions` are the slots that promotions request. Each gets that
    slot, or the nearest one if the list is too short or another promotion has it. The other
    `positions` are queue positions, and those targets fill the remaining slots in queue order.
    """
    queue_order = promoted_count + np.argsort(positions[promoted_count:])
    order = np.empty(len(positions), np.int64)
    promotion_index = 0
    queue_index = 0
    for slot in range(len(positions)):
        has_promotion = promotion_index < promoted_count
        is_queue_empty = queue_index == len(queue_order)
        if has_promotion and (positions[promotion_index] <= slot or is_queue_empty):
            order[slot] = promotion_index
            promotion_index += 1
        else:
            order[slot] = queue_order[queue_index]
            queue_index += 1
    return order
