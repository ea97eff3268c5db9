"""Fit the groups on a sample of players, and assign every player to one at each cutoff day."""

from m3rec_core.clustering.profiles import build_profiles
from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.models.groups import (
    build_profile_rows,
    extend_lineage,
    load_lineage,
    read_clustering_sample,
    save_lineage,
    write_group_assignments,
)
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_schemas.tables.groups import GROUP_PROFILES


def run(context: RunContext) -> None:
    """Write the lineage, `memberships`, `player_groups` and `group_profiles` of `context`."""
    sample = read_clustering_sample(context)
    series_schema = load_series_schema(context)
    cutoff_days = RunPlan.load_from_run(context).cutoff_days
    previous_lineage = load_lineage(context.previous) if context.previous else ()

    lineage = extend_lineage(previous_lineage, sample, series_schema, cutoff_days, context.game)

    save_lineage(context, lineage)
    group_sums = write_group_assignments(context, lineage, cutoff_days)
    profiles = build_profiles(lineage[-1].feature_names, group_sums)
    context.write_table(GROUP_PROFILES, build_profile_rows(profiles))
