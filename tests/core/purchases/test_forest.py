from dataclasses import replace

import numpy as np
import pytest
from upath import UPath

from m3rec_core.features.moments import RECENCY_FEATURES
from m3rec_core.features.series import FIRST_COLUMN_SERIES
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.tree_training import fit_trees
from m3rec_jobs.storage.serialization import load_record, save_record
from tests.support.purchase_data import SERIES_SCHEMA, build_players, generate_level_log
from tests.support.purchase_estimators import (
    TRAINING_LOG,
    TRAINING_PLAYERS,
    compute_level_accuracy,
    predict_probabilities,
    sample_training_minibatch,
)


def fit_forest(*minibatches, tree_count=10):
    ensembles = [
        fit_trees(minibatch, tree_count, np.random.default_rng(0)) for minibatch in minibatches
    ]
    return Forest(tuple(ensembles))


def find_leaf(trees, root, vector):
    """Traverse one tree for one vector, as a reference for the kernel."""
    node = root
    while node >= 0:
        is_right = vector[trees.split_features[node]] > trees.thresholds[node]
        node = trees.children[node, int(is_right)]
    return ~node


def test_forest_predicts_mean_label_of_each_leaf():
    minibatch = sample_training_minibatch()
    forest = fit_forest(minibatch, tree_count=3)
    (trees,) = forest.ensembles
    players = TRAINING_PLAYERS.take_rows(np.arange(150))
    vectors = minibatch.schema.features.compute_player_vectors(players.daily, players.cutoff_day)
    labels = minibatch.labels.toarray()
    tree_predictions = []
    for root in trees.roots:
        sample_leaves = np.array([find_leaf(trees, root, vector) for vector in minibatch.vectors])
        player_leaves = [find_leaf(trees, root, vector) for vector in vectors]
        tree_predictions.append(
            [labels[sample_leaves == leaf].mean(axis=0) for leaf in player_leaves]
        )

    probabilities, base_rates = forest.predict(players, minibatch.schema.items)

    np.testing.assert_allclose(probabilities, np.mean(tree_predictions, axis=0), atol=1e-3)
    np.testing.assert_allclose(base_rates, labels.mean(axis=0), rtol=1e-5)


def test_forest_averages_ensembles_when_one_lacks_an_item():
    complete_minibatch = sample_training_minibatch()
    players_without_item = build_players(TRAINING_LOG[TRAINING_LOG["item"] != 3])
    partial_minibatch = sample_training_minibatch(players_without_item)
    assert 3 not in partial_minibatch.schema.items
    items = np.array([99, 3, 0, 7])
    separate_probabilities = [
        predict_probabilities(fit_forest(minibatch), items)
        for minibatch in (complete_minibatch, partial_minibatch)
    ]

    probabilities = predict_probabilities(fit_forest(complete_minibatch, partial_minibatch), items)

    np.testing.assert_allclose(probabilities, np.mean(separate_probabilities, axis=0), atol=1e-3)
    assert probabilities[:, 1].max() > 0.1
    assert not probabilities[:, 0].any()


def test_forest_learns_item_from_level_series():
    forest = fit_forest(sample_training_minibatch(), tree_count=40)
    assert compute_level_accuracy(forest) > 0.35

    importances = forest.compute_importances()
    assert importances.sum() == pytest.approx(1)
    level_series = FIRST_COLUMN_SERIES + SERIES_SCHEMA.columns.index("level")
    level_features = replace(forest.features, series_indices=np.array([level_series]))
    level_columns = forest.features.find_columns(level_features)[len(RECENCY_FEATURES) :]
    assert importances.argmax() in level_columns


def test_forest_bounds_features_and_leaves_with_thousands_of_items():
    log = generate_level_log(2000)
    is_purchase = log["item"] >= 0
    log.loc[is_purchase, "item"] = np.random.default_rng(0).integers(5000, size=is_purchase.sum())

    minibatch = sample_training_minibatch(build_players(log))
    (trees,) = fit_forest(minibatch, tree_count=2).ensembles

    assert minibatch.vectors.shape[1] < 1700
    assert minibatch.labels.shape[1] == 256
    assert trees.leaf_residuals.shape[1] == 16


def test_forest_predicts_identically_after_save_and_load(tmp_path):
    path = UPath(tmp_path) / "forest.safetensors"
    for forest in (fit_forest(sample_training_minibatch()), Forest(())):
        save_record(path, forest)
        loaded_forest = load_record(path, Forest)
        np.testing.assert_array_equal(
            predict_probabilities(loaded_forest), predict_probabilities(forest)
        )
