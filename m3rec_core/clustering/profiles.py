"""Describe how each group differs from all players, from sums that add up across shards."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.clustering.features import ClusterFeatures
from m3rec_core.clustering.kmeans import MIN_LOG_STD
from m3rec_core.data.arrays import Floats, Ints

MIN_Z_SCORE = 0.3
"""A description names only features whose absolute z-score is at least this."""
MAX_DESCRIBED_FEATURES = 3


@dataclass(frozen=True)
class FeatureDeviation:
    """One feature's mean in a group, compared with its mean over all players."""

    feature_name: str
    group_mean: float
    overall_mean: float
    z_score: float  # the difference of the mean log values, in standard deviations


@dataclass(frozen=True)
class GroupProfile:
    """A group's size, and the features that distinguish it."""

    group_id: int
    player_count: int
    player_share: float
    description: str
    deviations: list[FeatureDeviation]  # by descending absolute z-score


def compute_group_sums(features: ClusterFeatures, group_ids: Ints, group_count: int) -> Floats:
    """Sum `features` by the [players] `group_ids`, into a [group_count, 4, features] array.

    The four sums are of 1, the values, the log values and the squared log values.
    """
    values = features.values
    log_values = features.log_values
    summands = np.stack([np.ones_like(values), values, log_values, log_values**2], axis=1)
    group_sums = np.zeros((group_count, *summands.shape[1:]))
    np.add.at(group_sums, group_ids, summands)
    return group_sums


def build_profiles(feature_names: tuple[str, ...], group_sums: Floats) -> list[GroupProfile]:
    """Return a profile of each group that has players.

    `group_sums` is the total of `compute_group_sums` over all shards, for `feature_names`.
    """
    player_counts = group_sums[:, 0, 0]
    total_players = player_counts.sum()
    _, overall_mean, overall_log_mean, log_mean_square = group_sums.sum(axis=0) / total_players
    log_std = np.sqrt(np.maximum(log_mean_square - overall_log_mean**2, MIN_LOG_STD**2))
    profiles = []
    for group_id in np.flatnonzero(player_counts):
        player_count = int(player_counts[group_id])
        _, group_mean, group_log_mean, _ = group_sums[group_id] / player_count
        z_scores = (group_log_mean - overall_log_mean) / log_std
        deviations = [
            FeatureDeviation(
                feature_name=feature_names[index],
                group_mean=float(group_mean[index]),
                overall_mean=float(overall_mean[index]),
                z_score=float(z_scores[index]),
            )
            for index in np.argsort(-np.abs(z_scores), kind="stable")
            if log_mean_square[index] > 0  # omit a feature that is 0 for every player
        ]
        profiles.append(
            GroupProfile(
                group_id=int(group_id),
                player_count=player_count,
                player_share=float(player_count / total_players),
                description=_describe_deviations(deviations),
                deviations=deviations,
            )
        )
    return profiles


def _describe_deviations(deviations: list[FeatureDeviation]) -> str:
    sentences = [
        _format_deviation(deviation) for deviation in deviations if _is_describable(deviation)
    ]
    return " ".join(sentences[:MAX_DESCRIBED_FEATURES]) or "Close to the average player."


def _is_describable(deviation: FeatureDeviation) -> bool:
    # Outliers can give the means' difference the opposite sign, which would contradict the text.
    has_same_sign = deviation.z_score * (deviation.group_mean - deviation.overall_mean) > 0
    return abs(deviation.z_score) >= MIN_Z_SCORE and has_same_sign


def _format_deviation(deviation: FeatureDeviation) -> str:
    direction = "High" if deviation.z_score > 0 else "Low"
    group_mean = _format_mean(deviation.group_mean)
    overall_mean = _format_mean(deviation.overall_mean)
    return f"{direction} {deviation.feature_name} ({group_mean} against {overall_mean})."


def _format_mean(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"
