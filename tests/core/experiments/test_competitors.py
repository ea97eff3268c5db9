import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from m3rec_core.data.arrays import compute_offsets
from m3rec_core.data.time_series import DailySeries, GroupAssignments, Sequences
from m3rec_core.experiments.competitors import (
    ALS_CONFIDENCE_SCALE,
    ALS_FACTOR_COUNT,
    ALS_L2_PENALTY,
    ImplicitALS,
    RandomModel,
)
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter

TASK = "buy"
PLAYER_COUNT = 400
CLUSTER_TARGET_COUNT = 40
TARGET_COUNT = 2 * CLUSTER_TARGET_COUNT


def build_players(histories):
    """Return a player for each list of targets in `histories`."""
    player_count = len(histories)
    targets = np.array([target for history in histories for target in history], np.int32)
    offsets = compute_offsets(np.array([len(history) for history in histories], int))
    zeros = np.zeros_like(targets)
    return Players(
        cutoff_day=0,
        player=np.arange(player_count),
        first_day=np.zeros(player_count, int),
        tasks={TASK: Sequences(offsets, day=zeros, target=targets, time=zeros)},
        received={},
        blocks=Sequences.create_empty(player_count),
        daily=DailySeries.create_empty(player_count),
        memberships=GroupAssignments.create_empty(player_count),
    )


def build_unrestricted_filter(row_count, target_count):
    return CandidateFilter.from_exclusions(csr_array((row_count, target_count)))


@pytest.fixture(scope="module")
def clustered_players():
    """Even rows interact with only the first half of the targets, and odd rows with the second."""
    rng = np.random.default_rng(0)
    histories = [
        rng.integers(CLUSTER_TARGET_COUNT, size=12) + CLUSTER_TARGET_COUNT * (row % 2)
        for row in range(PLAYER_COUNT)
    ]
    return build_players(histories)


@pytest.fixture(scope="module")
def als_model(clustered_players):
    return ImplicitALS.fit(clustered_players, TASK, TARGET_COUNT, seed=0)


@given(st.integers(0, 12), st.integers(1, 6), st.integers(0, 99))
def test_random_model_top_k_matches_its_scores_and_the_filter(target_count, k, seed):
    row_count = 5
    rng = np.random.default_rng(seed)
    is_eligible = rng.random(target_count) < 0.7
    is_excluded = rng.random((row_count, target_count)) < 0.3
    scores = RandomModel(target_count, seed, day=3).score_players(build_players([[]] * row_count))
    score_matrix = scores.gather_scores(np.tile(np.arange(target_count), (row_count, 1)))

    top_targets = scores.select_top_k(k, CandidateFilter(is_eligible, csr_array(is_excluded)))

    for row in range(row_count):
        expected = [
            target
            for target in np.argsort(-score_matrix[row])
            if is_eligible[target] and not is_excluded[row, target]
        ]
        assert top_targets[row].tolist() == (expected + [-1] * k)[:k]


def test_random_model_is_uniform_and_changes_daily():
    players = build_players([[]] * 5000)
    candidate_filter = build_unrestricted_filter(5000, 50)

    def select_first_targets(day):
        scores = RandomModel(50, seed=0, day=day).score_players(players)
        return scores.select_top_k(1, candidate_filter)[:, 0]

    day_1_targets = select_first_targets(day=1)
    day_2_targets = select_first_targets(day=2)
    assert np.bincount(day_1_targets) == pytest.approx([100] * 50, abs=10)
    assert (day_1_targets == day_2_targets).mean() < 0.1


def test_als_recommends_targets_of_the_players_cluster(clustered_players, als_model):
    interacted = clustered_players.tasks[TASK].to_csr(TARGET_COUNT)
    candidate_filter = CandidateFilter.from_exclusions(interacted)

    top_targets = als_model.score_players(clustered_players).select_top_k(5, candidate_filter)

    expected_clusters = np.arange(PLAYER_COUNT)[:, None] % 2
    assert (top_targets // CLUSTER_TARGET_COUNT == expected_clusters).mean() > 0.95


def test_als_scores_match_dense_weighted_least_squares(clustered_players, als_model):
    count_matrix = clustered_players.tasks[TASK].to_csr(TARGET_COUNT).toarray()
    counts = count_matrix[0, als_model.scored_targets]
    target_factors = als_model.target_factors
    confidence = np.diag(1 + ALS_CONFIDENCE_SCALE * np.log1p(counts))
    player_factors = np.linalg.solve(
        target_factors.T @ confidence @ target_factors + ALS_L2_PENALTY * np.eye(ALS_FACTOR_COUNT),
        target_factors.T @ confidence @ (counts > 0),
    )

    scores = als_model.score_players(clustered_players.take_rows(np.array([0])))

    (player_scores,) = scores.gather_scores(als_model.scored_targets[None])
    assert player_scores == pytest.approx(target_factors @ player_factors, abs=1e-5)


def test_scores_do_not_depend_on_the_batch(clustered_players, als_model):
    targets = np.tile(np.arange(TARGET_COUNT), (PLAYER_COUNT, 1))
    rows = np.array([7, 300])
    for model in (RandomModel(TARGET_COUNT, seed=0, day=1), als_model):
        expected = model.score_players(clustered_players).gather_scores(targets)[rows]
        subset_scores = model.score_players(clustered_players.take_rows(rows))
        assert subset_scores.gather_scores(targets[rows]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("histories", [[[], []], [[], [1, 2]]])
def test_als_recommends_nothing_to_a_player_without_history(histories):
    players = build_players(histories)
    scores = ImplicitALS.fit(players, TASK, 3, seed=0).score_players(players)
    top_targets = scores.select_top_k(2, build_unrestricted_filter(2, 3))
    assert top_targets[0].tolist() == [-1, -1]
