"""Log checks that compare the event counts of a run's date with those of earlier days."""

import numpy as np

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.thresholds import PASSING_MEASUREMENT, CheckMeasurement, ThresholdCheck
from m3rec_jobs.validation.volumes import DAYS_PER_WEEK, DailyVolumes, compute_volume_tolerance
from m3rec_schemas.game import GameConfig

MIN_EVENT_COUNT = 50
"""Fewer events than this are too small a sample to fail a check."""
JUMP_LOOKBACK_DAYS = 28


def build_volume_checks(context: RunContext, volumes: DailyVolumes) -> list[ThresholdCheck]:
    """Return two checks of the counts in `volumes` on `context.run_date`, overall and per task.

    The first fails if a count is below its minimum. The second warns of a count of zero that the
    first lets pass.
    """
    min_volume = context.game.checks.min_volume
    shortfall_measurements = []
    zero_count_measurements = []
    for task_name, event_counts in volumes.event_counts.items():
        baselines = volumes.compute_baselines(task_name)
        tolerance = compute_volume_tolerance(event_counts, baselines)
        event_count = event_counts[-1]
        baseline = baselines[-1]
        shortfall = 0
        if baseline >= MIN_EVENT_COUNT:
            shortfall = min_volume * tolerance * baseline - event_count

        scope = "all events" if task_name is None else f"task {task_name}"
        count_text = f"{scope}: event_count {event_count:,} on {context.run_date}"
        factor_text = f"min_volume {min_volume:g}"
        if tolerance < 1:
            factor_text += f" x tolerance {tolerance:.3g}"
        baseline_days = f"{context.run_date:%A}s" if len(event_counts) > DAYS_PER_WEEK else "days"
        baseline_text = f"baseline {baseline:,.0f} (from previous {baseline_days})"
        shortfall_measurements.append(
            CheckMeasurement(shortfall, f"{count_text} is below {factor_text} x {baseline_text}")
        )
        zero_count_measurements.append(
            CheckMeasurement(
                value=event_count == 0 and baseline > 0 and shortfall <= 0,
                message=f"{count_text} is below {baseline_text}",
            )
        )
    return [
        ThresholdCheck(
            "the event count reaches the minimum (checks.min_volume)", shortfall_measurements
        ),
        ThresholdCheck(
            "no event count has dropped to zero", zero_count_measurements, severity="warn"
        ),
    ]


def build_missing_target_check(game: GameConfig, volumes: DailyVolumes) -> ThresholdCheck:
    """Return the check for a jump in each `game` task's fraction of `volumes` without a target."""
    measurements = [
        _measure_jump(
            counts=missing_counts,
            totals=missing_counts + volumes.event_counts[task_name],
            description=f"of the events of task {task_name} have no target",
            max_jump=game.checks.max_jump,
        )
        for task_name, missing_counts in volumes.missing_target_counts.items()
    ]
    return ThresholdCheck(
        name="the increase in missing targets is within the limit (checks.max_jump)",
        measurements=measurements,
        limit=game.checks.max_jump,
    )


def build_unknown_item_check(game: GameConfig, volumes: DailyVolumes) -> ThresholdCheck:
    """Return the check for a jump in the fraction of `volumes` with an unknown item.

    If `game` has no catalog, an item is unknown on its first day. The check then skips the first
    week, when all items are new, and only warns, because a content release also causes a jump.
    """
    if game.catalog:
        first_index = 0
        description = "of the events' items are not in the catalog"
    else:
        first_index = min(DAYS_PER_WEEK, len(volumes.unknown_item_counts) - 1)
        description = "of the events' items are new"
    measurement = _measure_jump(
        counts=volumes.unknown_item_counts[first_index:],
        totals=volumes.item_event_counts[first_index:],
        description=description,
        max_jump=game.checks.max_jump,
    )
    return ThresholdCheck(
        name="the increase in unknown items is within the limit (checks.max_jump)",
        measurements=[measurement],
        limit=game.checks.max_jump,
        severity="fail" if game.catalog else "warn",
    )


def _measure_jump(
    counts: np.ndarray, totals: np.ndarray, description: str, max_jump: float
) -> CheckMeasurement:
    """Return the last day's `counts / totals` minus its maximum over the lookback period.

    `counts` and `totals` have shape [days]. `description` and `max_jump` only appear in the
    message.
    """
    previous_counts = counts[-JUMP_LOOKBACK_DAYS - 1 : -1]
    previous_totals = totals[-JUMP_LOOKBACK_DAYS - 1 : -1]
    if totals[-1] < MIN_EVENT_COUNT or previous_totals.sum() < MIN_EVENT_COUNT:
        return PASSING_MEASUREMENT
    # The fraction of a small day is noisy, so it only contributes to the pooled fraction.
    is_large_day = previous_totals >= MIN_EVENT_COUNT
    previous_fractions = previous_counts[is_large_day] / previous_totals[is_large_day]
    pooled_fraction = previous_counts.sum() / previous_totals.sum()
    previous_maximum = previous_fractions.max(initial=pooled_fraction)
    fraction = counts[-1] / totals[-1]
    message = (
        f"{fraction:.0%} {description}, more than max_jump {max_jump:g} above the previous "
        f"maximum of {previous_maximum:.0%}"
    )
    return CheckMeasurement(fraction - previous_maximum, message)
