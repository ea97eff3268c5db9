from dataclasses import replace

import numpy as np
import pytest

from m3rec_core.clustering.features import ClusterFeatures
from m3rec_core.clustering.kmeans import fit_clusters

FEATURE_NAMES = ("total events", "total spend")
TRUE_CENTROIDS = np.array([[2, 0], [300, 0], [30, 900]])


def generate_clusters(player_count, seed):
    """Return each player's true cluster, and features scattered around its centroid."""
    rng = np.random.default_rng(seed)
    true_clusters = rng.integers(len(TRUE_CENTROIDS), size=player_count)
    values = TRUE_CENTROIDS[true_clusters] * rng.uniform(0.8, 1.25, (player_count, 2))
    return true_clusters, ClusterFeatures(FEATURE_NAMES, values)


def test_fit_clusters_recovers_true_clusters_ordered_by_total_events():
    true_clusters, features = generate_clusters(300, seed=0)
    model = fit_clusters(features, cutoff_day=0, group_count=3, seed=0)
    np.testing.assert_array_equal(model.predict(features), np.array([0, 2, 1])[true_clusters])


def test_fit_clusters_warm_start_keeps_ids_when_players_and_features_change():
    _, previous_features = generate_clusters(300, seed=0)
    previous_model = fit_clusters(previous_features, cutoff_day=0, group_count=3, seed=0)
    previous_model = replace(previous_model, centroids=previous_model.centroids[::-1])

    true_clusters, features = generate_clusters(500, seed=1)
    values = np.column_stack([np.zeros(500), features.values[:, ::-1] * 1.3])
    features = ClusterFeatures(("total 'quest' events", *FEATURE_NAMES[::-1]), values)
    model = fit_clusters(
        features, cutoff_day=1, group_count=3, seed=5, previous_model=previous_model
    )
    np.testing.assert_array_equal(model.predict(features), np.array([2, 0, 1])[true_clusters])


@pytest.mark.parametrize(
    ("player_count", "expected_group_count"), [(0, 1), (1, 1), (3, 1), (50, 10), (400, 20)]
)
def test_fit_clusters_limits_groups_by_player_count_and_adds_them_later(
    player_count, expected_group_count
):
    _, small_features = generate_clusters(player_count, seed=0)
    small_model = fit_clusters(small_features, cutoff_day=0, group_count=20, seed=0)
    assert len(small_model.centroids) == expected_group_count

    _, features = generate_clusters(400, seed=1)
    model = fit_clusters(features, cutoff_day=1, group_count=20, seed=0, previous_model=small_model)
    assert set(model.predict(features)) == set(range(20))


def test_fit_clusters_gives_identical_players_one_group():
    features = ClusterFeatures(FEATURE_NAMES, np.ones((100, 2)))
    assert len(fit_clusters(features, cutoff_day=0, group_count=20, seed=0).centroids) == 1
