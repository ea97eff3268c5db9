"""Scoring with the default model."""

import numpy as np
import pytest

from tests.support.m3rec_data import (
    GROUP_COUNT,
    ITEM_COUNT,
    NEXT_PLAYED_ITEMS,
    PLAYER_COUNT,
    PLAYERS,
    TASKS,
    gather_all_scores,
    select_top_targets,
)

TARGET_COUNT = max(ITEM_COUNT, PLAYER_COUNT)


@pytest.mark.parametrize("task", TASKS)
def test_score_players_is_independent_of_batch(trained_model, task):
    all_scores = trained_model.score_players(PLAYERS, task)
    expected = gather_all_scores(all_scores, PLAYER_COUNT, TARGET_COUNT)
    for rows in ([0], [7], [59, 3, 3]):
        scores = trained_model.score_players(PLAYERS.take_rows(np.array(rows)), task)
        actual = gather_all_scores(scores, len(rows), TARGET_COUNT)
        np.testing.assert_allclose(actual, expected[rows], atol=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_score_players_ranks_by_probability(trained_model, task):
    scores = trained_model.score_players(PLAYERS, task)

    probabilities = np.nan_to_num(np.exp(gather_all_scores(scores, PLAYER_COUNT, TARGET_COUNT)))
    assert (probabilities.sum(axis=1) <= 1 + 1e-4).all()
    top_targets = select_top_targets(scores, PLAYER_COUNT, TARGET_COUNT, k=3)
    top_probabilities = np.take_along_axis(probabilities, top_targets, axis=1)
    np.testing.assert_allclose(top_probabilities, -np.sort(-probabilities)[:, :3], rtol=1e-4)
    if not TASKS[task].repeats:
        actions = PLAYERS.tasks[task]
        assert probabilities[actions.row, actions.target].max() < 1e-20


def test_score_groups_predicts_next_items_of_members(trained_model):
    group_count = GROUP_COUNT + 1  # the last group has no members

    scores = trained_model.score_groups(PLAYERS, group_count)

    top_items = select_top_targets(scores, group_count, ITEM_COUNT, k=4)
    hit_count = sum(
        len(set(top_items[group]) & set(NEXT_PLAYED_ITEMS[group::GROUP_COUNT]))
        for group in range(GROUP_COUNT)
    )
    assert hit_count >= 10  # of 12; the same list for all groups gets 4
    assert (top_items[-1] >= 0).all()
