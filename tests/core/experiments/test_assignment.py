import numpy as np
import pytest
from scipy import stats

from m3rec_core.experiments.assignment import assign_arms


def test_assign_arms_uses_the_documented_hash():
    # printf 'shelf:007' | sha256sum
    hash_fraction = 0xF9DFA55E / 2**32
    for boundary, expected_arm_index in [(hash_fraction - 1e-6, 1), (hash_fraction + 1e-6, 0)]:
        arm_indices = assign_arms(["007"], "shelf", weights=[boundary, 1 - boundary])
        assert arm_indices.tolist() == [expected_arm_index]


def test_assign_arms_follows_weights_independently_for_each_salt_and_player():
    player_ids = [str(index) for index in range(20_000)]
    weights = [1, 3, 6]
    arms_with_salt_a = assign_arms(player_ids, "a", weights)
    arms_with_salt_b = assign_arms(player_ids, "b", weights)

    arm_shares = np.bincount(arms_with_salt_a) / len(player_ids)
    assert arm_shares == pytest.approx([0.1, 0.3, 0.6], abs=0.01)
    contingency_table = stats.contingency.crosstab(arms_with_salt_a, arms_with_salt_b).count
    assert stats.chi2_contingency(contingency_table).pvalue > 0.01
    assert assign_arms(player_ids[::-7], "a", weights).tolist() == arms_with_salt_a[::-7].tolist()
