"""Compute the rows of the `experiment_results` table from the players' outcomes."""

import pyarrow as pa

from m3rec_core.experiments.statistics import (
    CONTROL_ARM_INDEX,
    MISMATCH_P_VALUE,
    ArmTotals,
    compute_sample_ratio_p_value,
    iter_arm_results,
)
from m3rec_jobs.experiments.assignment import compute_arm_indices
from m3rec_jobs.experiments.outcomes import iter_player_outcomes
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.tables.experiments import EXPERIMENT_RESULTS


def compute_results(context: RunContext, experiment_name: str) -> pa.Table:
    """Return the EXPERIMENT_RESULTS of `experiment_name`, without `run_date` and `run_id`."""
    experiment = context.game.experiments[experiment_name]
    arm_names = list(experiment.arms)
    arm_models = [arm.model for arm in experiment.arms.values()]
    reference_arm_index = arm_models.index("m3rec") if "m3rec" in arm_models else CONTROL_ARM_INDEX
    totals = _compute_arm_totals(context, experiment_name)
    p_value = compute_sample_ratio_p_value(totals.player_counts, experiment.weights)
    rows = [
        {
            "experiment": experiment_name,
            "arm": arm_names[result.arm_index],
            "model": arm_models[result.arm_index],
            "control": result.arm_index == CONTROL_ARM_INDEX,
            "metric": result.metric,
            "value": result.value,
            "low": result.lower_bound,
            "high": result.upper_bound,
            "lift": result.lift,
            "lift_low": result.lift_lower_bound,
            "lift_high": result.lift_upper_bound,
            "ratio_p": p_value,
            "mismatch": p_value is not None and p_value < MISMATCH_P_VALUE,
        }
        for result in iter_arm_results(totals, reference_arm_index)
    ]
    fields = [field for field in EXPERIMENT_RESULTS.schema if not field.name.startswith("run_")]
    return pa.Table.from_pylist(rows, pa.schema(fields))


def _compute_arm_totals(context: RunContext, experiment_name: str) -> ArmTotals:
    arm_count = len(context.game.experiments[experiment_name].arms)
    totals = ArmTotals.create_empty(arm_count)
    for player_ids, outcomes in iter_player_outcomes(context, experiment_name):
        arm_indices = compute_arm_indices(context.game, experiment_name, player_ids)
        totals += ArmTotals.from_outcomes(arm_indices, outcomes, arm_count)
    return totals
