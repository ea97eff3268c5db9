import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from m3rec_core.experiments.statistics import (
    OUTCOME_METRICS,
    ArmTotals,
    compute_sample_ratio_p_value,
    iter_arm_results,
)


def compute_results_by_key(arm_indices, outcomes, arm_count=2, reference_arm_index=0):
    """Return each ArmResult by (arm_index, metric)."""
    outcomes = np.array(outcomes, float).reshape(-1, len(OUTCOME_METRICS))
    totals = ArmTotals.from_outcomes(np.array(arm_indices, int), outcomes, arm_count)
    results = iter_arm_results(totals, reference_arm_index)
    return {(result.arm_index, result.metric): result for result in results}


def sample_outcomes(rng, player_count):
    binary_outcomes = rng.random((player_count, 3)) < 0.3
    click_counts = rng.poisson(1, player_count)
    revenues = rng.lognormal(size=player_count)
    return np.column_stack([click_counts, binary_outcomes, revenues])


@given(st.integers(0, 1000))
def test_arm_results_match_scipy_intervals(seed):
    outcomes = sample_outcomes(np.random.default_rng(seed), 200)
    control = dict(zip(OUTCOME_METRICS, outcomes[:120].T, strict=True))
    treatment = dict(zip(OUTCOME_METRICS, outcomes[120:].T, strict=True))

    results = compute_results_by_key(np.repeat([0, 1], [120, 80]), outcomes, reference_arm_index=1)

    assert results[0, "UV"].value == 120
    assert results[0, "NUV"].value == 1.5
    assert results[1, "NUV"].value == 1

    clicks = results[1, "CTR"]
    t_interval = stats.ttest_1samp(treatment["CTR"], 0).confidence_interval()
    assert (clicks.lower_bound, clicks.upper_bound) == pytest.approx(t_interval)

    conversions = results[1, "CR"]
    wilson_interval = stats.binomtest(int(treatment["CR"].sum()), 80).proportion_ci(method="wilson")
    assert (conversions.lower_bound, conversions.upper_bound) == pytest.approx(wilson_interval)

    revenue = results[1, "ARPU"]
    assert revenue.lift == pytest.approx(treatment["ARPU"].mean() / control["ARPU"].mean() - 1)
    # At each bound of Fieller's interval, the t statistic equals the critical value.
    for lift, sign in [(revenue.lift_lower_bound, 1), (revenue.lift_upper_bound, -1)]:
        t_test = stats.ttest_ind(treatment["ARPU"], (1 + lift) * control["ARPU"], equal_var=False)
        assert t_test.statistic == pytest.approx(sign * stats.t.ppf(0.975, 79))


def test_arm_results_are_none_with_too_little_data():
    assert compute_results_by_key([], [])[0, "CTR"].value is None

    outcomes = [[0, 0, 0, 0, 0], [0, 0, 0, 1, 5], [2, 1, 1, 1, 9]]
    results = compute_results_by_key([0, 0, 1], outcomes, arm_count=3)
    assert results[1, "CTR"].value == 2
    assert results[1, "CTR"].lower_bound is None
    assert results[1, "CTR"].lift is None
    assert results[1, "ARPU"].lift == pytest.approx(2.6)
    assert results[1, "ARPU"].lift_upper_bound is None
    assert results[0, "DR"].upper_bound > 0.5
    assert results[2, "UV"].value == 0
    assert results[2, "DR"].value is None


def test_arm_totals_of_batches_add_up():
    arm_indices = np.arange(50) % 2
    outcomes = sample_outcomes(np.random.default_rng(0), 50)
    first_batch = ArmTotals.from_outcomes(arm_indices[:7], outcomes[:7], arm_count=2)
    second_batch = ArmTotals.from_outcomes(arm_indices[7:], outcomes[7:], arm_count=2)
    expected = ArmTotals.from_outcomes(arm_indices, outcomes, arm_count=2)

    totals = first_batch + second_batch

    assert totals.player_counts == pytest.approx(expected.player_counts)
    assert totals.sums == pytest.approx(expected.sums)
    assert totals.sums_of_squares == pytest.approx(expected.sums_of_squares)


def test_sample_ratio_p_value_matches_scipy():
    expected = stats.chisquare([130, 290, 580], [100, 300, 600]).pvalue
    p_value = compute_sample_ratio_p_value(np.array([130.0, 290, 580]), weights=[1, 3, 6])
    assert p_value == pytest.approx(expected)


def test_sample_ratio_p_value_is_none_without_players():
    assert compute_sample_ratio_p_value(np.zeros(2), weights=[1, 1]) is None
