import numpy as np
import pytest

from m3rec_core.clustering.features import ClusterFeatures
from m3rec_core.clustering.profiles import build_profiles, compute_group_sums

FEATURES = ClusterFeatures(
    ("total events", "total spend"), np.array([[5, 0], [5, 0], [5, 0], [5, 100.0]])
)


def test_build_profiles_describes_deviating_features_and_skips_empty_groups():
    group_sums = compute_group_sums(FEATURES, np.array([0, 0, 0, 2]), group_count=3)
    non_payers, payers = build_profiles(FEATURES.names, group_sums)
    assert non_payers.group_id == 0
    assert non_payers.player_count == 3
    assert payers.group_id == 2
    assert payers.player_share == 0.25
    assert payers.description == "High total spend (100 against 25)."
    assert payers.deviations[0].z_score == pytest.approx(3**0.5)


def test_build_profiles_describes_single_group_as_average():
    group_sums = compute_group_sums(FEATURES, np.zeros(4, int), group_count=1)
    (profile,) = build_profiles(FEATURES.names, group_sums)
    assert profile.description == "Close to the average player."
