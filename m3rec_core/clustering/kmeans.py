"""Cluster players with k-means, warm-started from an earlier day so that group ids are stable."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from m3rec_core.clustering.features import ClusterFeatures
from m3rec_core.data.arrays import Floats, Ints

MIN_PLAYERS_PER_GROUP = 5
"""A small game gets fewer groups than configured, so that their mean size is at least this."""
COLD_START_ITERATIONS = 30
WARM_START_ITERATIONS = 3
MIN_LOG_STD = 0.5
"""A floor on the scale of a feature. Without it, a few players with a rare event form a group."""
MIN_SQUARED_DISTANCE = 1e-9
"""A point that is no farther than this from a centroid cannot seed another one."""


@dataclass(frozen=True)
class KMeansModel:
    """The centroids fitted at the end of `cutoff_day`. A group's id is its centroid's index.

    Later releases read this record to keep group ids, so its stored names must not change.
    """

    cutoff_day: int = field(metadata={"stored_name": "day"})
    feature_names: tuple[str, ...] = field(metadata={"stored_name": "names"})
    std: Floats = field(metadata={"stored_name": "spread"})  # [features], of the log values
    centroids: Floats = field(metadata={"stored_name": "centres"})  # [groups, features], log values

    def predict(self, features: ClusterFeatures) -> Ints:
        """Return the [players] ids of the centroids nearest to `features`."""
        log_values = _align_columns(features.log_values, features.names, self.feature_names)
        group_ids, _ = vq(log_values / self.std, self.centroids / self.std)
        return group_ids


def fit_clusters(
    features: ClusterFeatures,
    cutoff_day: int,
    group_count: int,
    seed: int,
    previous_model: KMeansModel | None = None,
) -> KMeansModel:
    """Fit k-means to the players' `features` at `cutoff_day`.

    Args:
        features: The players to cluster. With none, the model has one centroid, at zero.
        cutoff_day: The day on which the features were computed.
        group_count: The requested number of groups. Few or identical players yield fewer.
        seed: The seed for choosing the initial centroids.
        previous_model: The model to warm-start from. A warm start runs only a few iterations, so
            that ids keep their meaning. A cold start orders the ids by total events.
    """
    if not len(features.values):
        features = ClusterFeatures(features.names, np.zeros((1, len(features.names))))
    log_values = features.log_values
    std = np.maximum(log_values.std(axis=0), MIN_LOG_STD)
    points = log_values / std
    rng = np.random.default_rng(seed)
    group_count = min(group_count, max(len(points) // MIN_PLAYERS_PER_GROUP, 1))
    if previous_model and len(previous_model.centroids) == 1:
        previous_model = None  # the id of a single group has no meaning to preserve

    centroids: Floats
    if previous_model:
        previous_names = previous_model.feature_names
        centroids = _align_columns(previous_model.centroids, previous_names, features.names) / std
    else:
        centroids = rng.choice(points, 1)
    if previous_model and len(centroids) >= group_count:
        iteration_count = WARM_START_ITERATIONS
    else:
        iteration_count = COLD_START_ITERATIONS
    centroids = _seed_centroids(points, centroids, group_count, rng)
    # SciPy warns about an empty cluster, which the next fit reseeds.
    with warnings.catch_warnings(action="ignore"):
        centroids, _ = kmeans2(points, centroids, iteration_count, minit="matrix")
    if not previous_model:
        centroids = centroids[np.argsort(centroids[:, features.names.index("total events")])]
    return KMeansModel(cutoff_day, features.names, std, centroids * std)


def _seed_centroids(
    points: Floats, centroids: Floats, group_count: int, rng: np.random.Generator
) -> Floats:
    """Return `centroids` with a k-means++ seed for each group that is new or has no points."""
    nearest_groups, distances = vq(points, centroids)
    squared_distances = distances**2
    centroid_by_group = dict(enumerate(centroids))
    empty_groups = np.setdiff1d(np.arange(max(group_count, len(centroids))), nearest_groups)
    for group in empty_groups:
        if squared_distances.max() > MIN_SQUARED_DISTANCE:
            probabilities = squared_distances / squared_distances.sum()
            centroid = points[rng.choice(len(points), p=probabilities)]
            centroid_by_group[group] = centroid
            squared_distances = np.minimum(
                squared_distances, ((points - centroid) ** 2).sum(axis=1)
            )
    return np.array(list(centroid_by_group.values()))


def _align_columns(
    values: Floats, names: tuple[str, ...], requested_names: tuple[str, ...]
) -> Floats:
    """Return the columns `requested_names` of `values`, whose own columns are `names`.

    A missing feature counts an event that had not occurred, so its column is 0.
    """
    padded_values = np.column_stack([values, np.zeros(len(values))])
    columns = [names.index(name) if name in names else -1 for name in requested_names]
    return padded_values[:, columns]
