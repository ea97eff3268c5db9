"""The report's Groups section: the traits and sizes of the player groups."""

from typing import Any

from m3rec_jobs.report.charts import Bar, Bars, Heatmap, Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.groups import GROUP_PROFILES

MAX_GROUP_COUNT = 30
MAX_TRAIT_COUNT = 20


def build_groups_section(sources: Sources) -> Section:
    """Return the profiles of the largest groups of the run in `sources`."""
    profiles = sorted(sources.read_records(GROUP_PROFILES), key=lambda profile: -profile.size)
    largest_profiles = profiles[:MAX_GROUP_COUNT]
    panels = [
        _build_traits_panel(largest_profiles),
        _build_sizes_panel(largest_profiles),
        _build_descriptions_panel(largest_profiles),
    ]
    description = f"{len(profiles)} groups of similar players."
    if len(profiles) > MAX_GROUP_COUNT:
        description += f" The {MAX_GROUP_COUNT} largest are shown."
    return Section("Groups", description, panels)


def _build_traits_panel(profiles: list[Any]) -> Panel:
    deviations_by_group = [
        {trait["statistic"]: trait["deviation"] for trait in profile.traits} for profile in profiles
    ]
    # Each group's traits are sorted most distinctive first. Interleaving them selects every
    # group's first trait, then every group's second, and so on.
    interleaved_statistics = dict.fromkeys(
        statistic
        for statistics_at_rank in zip(*deviations_by_group, strict=True)
        for statistic in statistics_at_rank
    )
    heatmap = Heatmap(
        columns=[str(profile.group_id) for profile in profiles],
        rows=[
            (statistic, [deviations[statistic] for deviations in deviations_by_group])
            for statistic in sorted(list(interleaved_statistics)[:MAX_TRAIT_COUNT])
        ],
    )
    caption = "Each column is a group. Blue is above the mean of all players, and orange below."
    return Panel("Traits by group", heatmap, caption, width=2)


def _build_sizes_panel(profiles: list[Any]) -> Panel:
    bars = [Bar(str(profile.group_id), profile.share) for profile in profiles]
    return Panel("Share of players", Bars(bars, number_format=".1%"))


def _build_descriptions_panel(profiles: list[Any]) -> Panel:
    table = Table(
        columns=("group", "players", "description"),
        rows=[(profile.group_id, profile.size, profile.description) for profile in profiles],
    )
    caption = "In parentheses: the group's mean, and the mean of all players."
    return Panel("Profiles", table, caption, width=3)
