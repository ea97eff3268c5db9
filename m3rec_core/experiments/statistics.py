"""The metrics of the M3Rec paper's online test (section 4.5). Each player is one observation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import chdtrc, stdtrit

from m3rec_core.data.arrays import Floats, Ints

OUTCOME_METRICS = ("CTR", "DR", "ER", "CR", "ARPU")
"""Means over exposed players of: click count, has downloaded, has entered, has bought, revenue."""
PROPORTION_METRICS = ("DR", "ER", "CR")
"""The metrics whose outcome is 0 or 1 for each player."""
CONTROL_ARM_INDEX = 0
MISMATCH_P_VALUE = 0.001
"""A sample-ratio test with a lower p-value indicates a sample-ratio mismatch."""

_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
_Z_CRITICAL = 1.959964  # the standard normal distribution's value at _UPPER_QUANTILE

ConfidenceInterval = tuple[float, float] | tuple[None, None]
_UNDEFINED_INTERVAL = (None, None)


@dataclass(frozen=True)
class ArmTotals:
    """The sufficient statistics of an experiment. Totals of disjoint batches of players add up."""

    player_counts: Floats  # [arms]
    sums: Floats  # [arms, metrics]
    sums_of_squares: Floats  # [arms, metrics]

    @classmethod
    def from_outcomes(cls, arm_indices: Ints, outcomes: Floats, arm_count: int) -> ArmTotals:
        """Sum the [players, OUTCOME_METRICS] `outcomes` by the [players] `arm_indices`."""
        is_in_arm = (arm_indices == np.arange(arm_count)[:, None]).astype(float)
        return cls(
            player_counts=is_in_arm.sum(axis=1),
            sums=is_in_arm @ outcomes,
            sums_of_squares=is_in_arm @ outcomes**2,
        )

    @classmethod
    def create_empty(cls, arm_count: int) -> ArmTotals:
        """Return the totals of `arm_count` arms without players."""
        return cls.from_outcomes(np.zeros(0, int), np.zeros((0, len(OUTCOME_METRICS))), arm_count)

    def __add__(self, other: ArmTotals) -> ArmTotals:
        return ArmTotals(
            player_counts=self.player_counts + other.player_counts,
            sums=self.sums + other.sums,
            sums_of_squares=self.sums_of_squares + other.sums_of_squares,
        )


@dataclass(frozen=True)
class ArmResult:
    """One metric of one arm, with 95% confidence bounds. None means that a value is undefined."""

    arm_index: int
    metric: str
    value: float | None
    lower_bound: float | None = None
    upper_bound: float | None = None
    lift: float | None = None  # `value` divided by the control arm's value, minus 1
    lift_lower_bound: float | None = None
    lift_upper_bound: float | None = None


@dataclass(frozen=True)
class _SampleMean:
    value: float
    variance: float  # of the mean, not of the observations
    player_count: float


def iter_arm_results(totals: ArmTotals, reference_arm_index: int) -> Iterator[ArmResult]:
    """Yield UV, NUV and each of OUTCOME_METRICS for every arm of `totals`.

    NUV is relative to the arm at `reference_arm_index`. Lifts are relative to the control arm.
    """
    reference_count = totals.player_counts[reference_arm_index]
    for arm_index, player_count in enumerate(totals.player_counts):
        normalized_count = player_count / reference_count if reference_count else None
        yield ArmResult(arm_index, "UV", player_count)
        yield ArmResult(arm_index, "NUV", normalized_count)
        for metric_index in range(len(OUTCOME_METRICS)):
            yield _compute_arm_result(totals, arm_index, metric_index)


def compute_sample_ratio_p_value(player_counts: Floats, weights: Sequence[float]) -> float | None:
    """Return the chi-squared p-value of the [arms] `player_counts` against the arms' `weights`.

    Returns None if no player has been exposed.
    """
    if not player_counts.any():
        return None
    expected_counts = player_counts.sum() * np.array(weights) / sum(weights)
    chi_squared = ((player_counts - expected_counts) ** 2 / expected_counts).sum()
    return float(chdtrc(len(player_counts) - 1, chi_squared))


def _compute_arm_result(totals: ArmTotals, arm_index: int, metric_index: int) -> ArmResult:
    metric = OUTCOME_METRICS[metric_index]
    if not totals.player_counts[arm_index]:
        return ArmResult(arm_index, metric, value=None)

    mean = _compute_sample_mean(totals, arm_index, metric_index)
    if metric in PROPORTION_METRICS:
        lower_bound, upper_bound = _compute_wilson_interval(mean)
    else:
        lower_bound, upper_bound = _compute_t_interval(mean)

    control_mean = _compute_sample_mean(totals, CONTROL_ARM_INDEX, metric_index)
    lift = None
    lift_interval: ConfidenceInterval = _UNDEFINED_INTERVAL
    if arm_index != CONTROL_ARM_INDEX and control_mean.value > 0:
        lift = mean.value / control_mean.value - 1
        lift_interval = _compute_fieller_interval(mean, control_mean)

    return ArmResult(
        arm_index=arm_index,
        metric=metric,
        value=mean.value,
        lower_bound=lower_bound,
        upper_bound=upper_bound,
        lift=lift,
        lift_lower_bound=lift_interval[0],
        lift_upper_bound=lift_interval[1],
    )


def _compute_sample_mean(totals: ArmTotals, arm_index: int, metric_index: int) -> _SampleMean:
    player_count = totals.player_counts[arm_index]
    mean = totals.sums[arm_index, metric_index] / max(player_count, 1)
    sum_of_squares = totals.sums_of_squares[arm_index, metric_index]
    squared_deviations = max(sum_of_squares - player_count * mean**2, 0)
    variance = squared_deviations / max(player_count * (player_count - 1), 1)
    return _SampleMean(mean, variance, player_count)


def _compute_t_interval(mean: _SampleMean) -> ConfidenceInterval:
    """Return Student's t interval, which is undefined if `mean` has no variance."""
    if not mean.variance:
        return _UNDEFINED_INTERVAL
    half_width = stdtrit(mean.player_count - 1, _UPPER_QUANTILE) * sqrt(mean.variance)
    return mean.value - half_width, mean.value + half_width


def _compute_wilson_interval(proportion: _SampleMean) -> ConfidenceInterval:
    """Return Wilson's score interval. It stays in [0, 1], and is not empty at a proportion of 0."""
    correction = _Z_CRITICAL**2 / proportion.player_count
    center = proportion.value + correction / 2
    half_width = sqrt(correction * proportion.value * (1 - proportion.value) + correction**2 / 4)
    lower_bound = max(center - half_width, 0) / (1 + correction)
    upper_bound = min((center + half_width) / (1 + correction), 1)
    return lower_bound, upper_bound


def _compute_fieller_interval(treatment: _SampleMean, control: _SampleMean) -> ConfidenceInterval:
    """Return Fieller's interval: the lifts that a t-test would not reject.

    It is unbounded, and returned as undefined, if `control` does not differ significantly from 0.
    """
    if not (treatment.variance and control.variance):
        return _UNDEFINED_INTERVAL
    degrees_of_freedom = min(treatment.player_count, control.player_count) - 1
    t_squared = stdtrit(degrees_of_freedom, _UPPER_QUANTILE) ** 2
    denominator = control.value**2 - t_squared * control.variance
    if denominator <= 0:
        return _UNDEFINED_INTERVAL
    center = treatment.value * control.value
    half_width = sqrt(
        t_squared * (denominator * treatment.variance + treatment.value**2 * control.variance)
    )
    return (center - half_width) / denominator - 1, (center + half_width) / denominator - 1
