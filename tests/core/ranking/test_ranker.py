"""Train one ranker, and test it through its training data, the backtest and the recommender."""

import numpy as np
import pytest
from upath import UPath

from m3rec_core.ranking.backtest import run_backtest
from m3rec_core.ranking.group_recommender import GroupRecommender
from m3rec_core.ranking.holdout import HoldoutLabels
from m3rec_core.ranking.lists import REASON_CODES
from m3rec_core.ranking.ranker import Ranker
from m3rec_core.ranking.training_data import iter_labeled_candidates, merge_examples
from m3rec_jobs.storage.serialization import load_record, save_record
from tests.support.ranking_data import build_recommender, generate_random_game

TRAINING_DAY = 80
HOLDOUT_DAY = 120
PLAYERS, CATALOG = generate_random_game(
    seed=3, player_count=500, item_count=60, cutoff_day=150, plays_per_player=18
)


def build_holdout(recommender):
    at_cutoff = PLAYERS.select_until(recommender.scope.cutoff_day)
    return HoldoutLabels.from_players(at_cutoff, PLAYERS, recommender.rules, max_players=1000)


@pytest.fixture(scope="module")
def training_batches():
    recommender = build_recommender("play", PLAYERS.select_until(TRAINING_DAY), CATALOG)
    return list(iter_labeled_candidates(recommender, build_holdout(recommender), seed=0))


@pytest.fixture(scope="module")
def ranker(training_batches):
    return Ranker.fit(merge_examples(training_batches, HOLDOUT_DAY), seed=0)


@pytest.fixture(scope="module")
def holdout_players():
    return PLAYERS.select_until(HOLDOUT_DAY)


@pytest.fixture(scope="module")
def recommender(holdout_players):
    return build_recommender("play", holdout_players, CATALOG)


def test_merge_examples_excludes_labels_after_cutoff_day(training_batches):
    assert merge_examples(training_batches, TRAINING_DAY) is None


def test_ranker_beats_baselines_in_backtest(ranker, recommender, holdout_players):
    holdout = build_holdout(recommender)
    group_recommender = GroupRecommender(recommender, holdout_players, score_groups=None)
    backtest = run_backtest(group_recommender, holdout, ranker)
    ndcg = {
        (result.level, result.model, result.segment): result.estimate
        for result in backtest.metrics
        if result.metric == "ndcg" and result.k == 10
    }
    assert backtest.selections.player.model == "ranker"
    assert ndcg["player", "ranker", "all"].value > 1.2 * ndcg["player", "popular", "all"].value
    assert ndcg["player", "history", "repeat"].value > ndcg["player", "history", "first_time"].value
    light_count = ndcg["group", "members", "light"].sample_size
    heavy_count = ndcg["group", "members", "heavy"].sample_size
    assert light_count + heavy_count == len(holdout)


def test_ranker_gives_only_applicable_reasons(ranker, recommender, holdout_players):
    lists = recommender.recommend_players(holdout_players, ranker)
    rows, slots = np.nonzero(lists.reason_codes == REASON_CODES["history"])
    tasks = holdout_players.tasks
    action_counts = tasks["play"].to_csr(len(CATALOG)) + tasks["download"].to_csr(len(CATALOG))
    assert action_counts.toarray()[rows, lists.targets[rows, slots]].all()
    assert (lists.reason_codes == REASON_CODES["similar"]).mean() > 0.2
    # The last player has no actions, so neither reason applies.
    assert not {REASON_CODES["history"], REASON_CODES["similar"]} & set(lists.reason_codes[-1])


def test_ranker_lists_are_independent_of_batch_and_serialization(
    ranker, recommender, holdout_players, tmp_path
):
    expected = recommender.recommend_players(holdout_players, ranker)
    path = UPath(tmp_path / "ranker")
    save_record(path, ranker)
    rows = np.array([400, 2, 499])
    actual = recommender.recommend_players(
        holdout_players.take_rows(rows), load_record(path, Ranker)
    )
    assert actual.targets.tolist() == expected.targets[rows].tolist()
    np.testing.assert_allclose(actual.scores, expected.scores[rows], rtol=1e-5)
