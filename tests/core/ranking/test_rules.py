import numpy as np

from m3rec_core.ranking.group_recommender import GroupRecommender
from tests.support.ranking_data import (
    CUTOFF_DAY,
    build_catalog,
    build_players,
    build_recommender,
    list_popular_targets,
    recommend_popular,
    strip_padding,
)


def test_rules_apply_allow_and_deny():
    assert list_popular_targets() == [0, 1, 2, 3]
    assert list_popular_targets(deny=["0", "2", "unknown"]) == [1, 3, 4, 5]
    assert list_popular_targets(allow=["5", "1", "2"], deny=["2"]) == [1, 5]
    assert list_popular_targets(allow=[]) == []


def test_rules_check_availability_on_day_after_cutoff():
    catalog = build_catalog(
        6,
        available_from=[CUTOFF_DAY + 2, CUTOFF_DAY + 1, np.nan, np.nan, np.nan, np.nan],
        available_until=[np.nan, np.nan, CUTOFF_DAY, CUTOFF_DAY + 1, np.nan, np.nan],
    )
    assert list_popular_targets(catalog=catalog) == [1, 3, 4, 5]


def test_rules_exclude_self_friends_and_blocked_players():
    players = build_players(6, friend=[(0, 1, 5), (2, 0, 5)], blocks=[(0, 3, 5), (4, 0, 5)])
    recommender = build_recommender("friend", players, build_catalog(0))
    assert strip_padding(recommend_popular(recommender, players))[0] == [5]
    expected = {"availability": 0, "deny": 0, "owned": 2, "friend": 2, "self": 6, "block": 4}
    assert recommender.rules.count_removals(players) == expected


def test_rules_exclude_items_of_other_tasks():
    """Items 2 and 3 have no actions. Item 2 shares a category with this task's item 0."""
    players = build_players(2, download=[(1, 0, 5)], play=[(1, 1, 5)])
    recommender = build_recommender("download", players, build_catalog(4, category=[0, 1, 0, 1]))
    assert strip_padding(recommend_popular(recommender, players))[0] == [0, 2]


def test_group_rules_exclude_items_owned_by_majority_or_created_by_any_member():
    downloads = [(0, 0, 5), (1, 0, 5), (0, 1, 5), (3, 2, 5), (3, 3, 5)]
    players = build_players(4, groups=[0, 0, 0, 1], download=downloads)
    recommender = build_recommender("download", players, build_catalog(4, creator=[-1, -1, -1, 2]))
    group_recommender = GroupRecommender(recommender, players, score_groups=None)
    for model_name in group_recommender.model_names:
        lists = group_recommender.recommend_groups(model_name, recommender.popularity)
        assert [set(targets) for targets in strip_padding(lists)] == [{1, 2}, {0, 1}]
