"""Check player, default and group lists against a plain implementation of the rules."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from m3rec_core.ranking.group_recommender import GroupRecommender
from m3rec_core.scores import SparseScores
from m3rec_core.signals.models import ModelSignal
from tests.support.ranking_data import (
    CUTOFF_DAY,
    build_recommender,
    generate_random_game,
    strip_padding,
)

ITEM_COUNT = 24
LIST_LENGTH = 6
ITEM_IDS = st.integers(0, ITEM_COUNT - 1).map(str)
PROMOTIONS = st.fixed_dictionaries({"target": ITEM_IDS, "rank": st.integers(1, LIST_LENGTH)})
RULE_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "allow": st.lists(ITEM_IDS, min_size=3),
        "deny": st.lists(ITEM_IDS),
        "per_category": st.integers(1, 3),
        "new_share": st.sampled_from([0.2, 1]),
        "promoted": st.lists(PROMOTIONS),
    },
)


def find_eligible_items(is_in_task, catalog, rule_settings):
    items = set(np.flatnonzero(is_in_task))
    if "allow" in rule_settings:
        items &= set(map(int, rule_settings["allow"]))
    items -= set(map(int, rule_settings.get("deny", [])))
    return items - set(np.flatnonzero(catalog.available_until <= CUTOFF_DAY))


def assert_valid_list(targets, allowed_items, catalog, category_cap):
    """Assert that `targets` are distinct, allowed, within the cap, and as many as possible."""
    assert len(set(targets)) == len(targets)
    assert set(targets) <= allowed_items
    for category, count in Counter(catalog.category[targets]).items():
        assert category == -1 or count <= category_cap
    allowed_counts = Counter(catalog.category[list(allowed_items)])
    uncategorized_count = allowed_counts.pop(-1, 0)
    categorized_count = sum(min(count, category_cap) for count in allowed_counts.values())
    assert len(targets) == min(LIST_LENGTH, uncategorized_count + categorized_count)


@given(st.integers(0, 1000), RULE_SETTINGS)
def test_recommender_lists_satisfy_all_rules_at_maximum_length(seed, rule_settings):
    players, catalog = generate_random_game(seed, player_count=20, item_count=ITEM_COUNT)
    recommender = build_recommender("download", players, catalog, LIST_LENGTH, **rule_settings)
    eligible_items = find_eligible_items(recommender.rules.is_in_task, catalog, rule_settings)
    category_cap = rule_settings.get("per_category", LIST_LENGTH)
    is_owned = players.tasks["download"].to_csr(ITEM_COUNT).toarray() > 0

    sparse_scores = SparseScores(players.tasks["play"].to_csr(ITEM_COUNT))
    scorer = ModelSignal(recommender.scope, "als", "similar", lambda _: sparse_scores)
    player_lists, _ = recommender.recommend_batch(players, scorer)
    for player, targets in enumerate(strip_padding(player_lists)):
        excluded_items = set(np.flatnonzero(is_owned[player] | (catalog.creator == player)))
        assert_valid_list(targets, eligible_items - excluded_items, catalog, category_cap)

    (default_targets,) = strip_padding(recommender.recommend_newcomers())
    assert_valid_list(default_targets, eligible_items, catalog, category_cap)

    group_recommender = GroupRecommender(recommender, players, score_groups=None)
    group_lists = group_recommender.recommend_groups("members", recommender.popularity)
    for group, targets in enumerate(strip_padding(group_lists)):
        members = np.flatnonzero(players.group == group)
        is_owned_by_majority = 2 * is_owned[members].sum(axis=0) > len(members)
        is_created_by_member = np.isin(catalog.creator, members)
        excluded_items = set(np.flatnonzero(is_owned_by_majority | is_created_by_member))
        assert_valid_list(targets, eligible_items - excluded_items, catalog, category_cap)
