import lightgbm
import numpy as np

from m3rec_core.ranking.trees import BoostedTrees


def test_boosted_trees_match_lightgbm_predictions():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3000, 5)).astype(np.float32).round(1)
    labels = inputs[:, 0] * inputs[:, 1] + (inputs[:, 2] > 0)
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(inputs, labels), 20)
    expected = booster.predict(inputs)

    trees = BoostedTrees.from_lightgbm_dump(booster.dump_model())
    features = np.ascontiguousarray(inputs.T)
    np.testing.assert_allclose(trees.predict(features), expected, atol=1e-5)

    contributions = trees.compute_contributions(features, np.array([0, 0, 1, 2, 2]), set_count=3)
    root_sum = trees.value[trees.tree_offsets[:-1]].sum()
    np.testing.assert_allclose(root_sum + contributions.sum(axis=1), expected, atol=1e-4)
    # The labels do not depend on the features in set 2.
    assert np.abs(contributions[:, 2]).mean() < np.abs(contributions[:, 1]).mean() / 10
