import pytest

from m3rec_core.ranking.lists import MODEL_CODES, REASON_CODES
from tests.support.ranking_data import (
    CUTOFF_DAY,
    PLAYS_BY_POPULARITY,
    build_catalog,
    build_players,
    build_recommender,
    list_popular_targets,
    recommend_popular,
    strip_padding,
)


def test_category_cap_ignores_items_without_category():
    catalog = build_catalog(6, category=[0, 0, -1, -1, 0, 1])
    assert list_popular_targets(catalog=catalog, per_category=1) == [0, 2, 3, 5]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ({}, [0, 5, 1, 2]),
        ({"from": "1970-04-12", "until": "1970-04-12"}, [0, 5, 1, 2]),
        ({"until": "1970-04-11"}, [0, 1, 2, 3]),
        ({"from": "1970-04-13"}, [0, 1, 2, 3]),
    ],
)
def test_promotion_applies_between_its_dates(dates, expected):
    assert list_popular_targets(promoted=[{"target": "5", "rank": 2, **dates}]) == expected


def test_promotion_of_denied_target_is_ignored():
    assert list_popular_targets(promoted=[{"target": "5", "rank": 1}], deny=["5"]) == [0, 1, 2, 3]


def test_new_share_reserves_slots_for_new_items():
    players = build_players(7, play=PLAYS_BY_POPULARITY)
    catalog = build_catalog(6, release_day=[0, CUTOFF_DAY, 0, 0, 0, CUTOFF_DAY])
    recommender = build_recommender("play", players, catalog, k=4, new_share=0.5)
    lists = recommend_popular(recommender, players)
    assert strip_padding(lists)[0] == [0, 1, 2, 5]
    expected_reasons = ["popular", "popular", "popular", "new"]
    assert lists.reason_codes[0].tolist() == [REASON_CODES[name] for name in expected_reasons]


def test_fallback_fills_short_list_with_model_popular():
    players = build_players(7, play=[*PLAYS_BY_POPULARITY, (0, 5, 1)])
    recommender = build_recommender("play", players, build_catalog(6), k=3)
    lists = recommender.recommend_players(players, recommender.signals["history"])
    assert strip_padding(lists)[0] == [5, 0, 1]
    expected_models = ["history", "popular", "popular"]
    assert lists.model_codes[0].tolist() == [MODEL_CODES[name] for name in expected_models]
