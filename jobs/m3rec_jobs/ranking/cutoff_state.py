"""Reconstruct the recommenders of an earlier cutoff day, with the labels that followed it."""

from collections import defaultdict
from dataclasses import dataclass

from m3rec_core.players import Players
from m3rec_core.ranking.group_recommender import GroupRecommender
from m3rec_core.ranking.holdout import HoldoutLabels
from m3rec_core.ranking.recommender import Recommender
from m3rec_jobs.ranking.recommenders import build_recommenders
from m3rec_jobs.runs.context import RunContext

MAX_PLAYERS_PER_CUTOFF = 4000


@dataclass(frozen=True)
class CutoffState:
    """One task's fitted recommenders at a cutoff day, and the labels of a sample of players."""

    group_recommender: GroupRecommender
    holdout: HoldoutLabels

    @property
    def recommender(self) -> Recommender:
        """The recommender for players."""
        return self.group_recommender.recommender


def build_cutoff_states(context: RunContext, cutoff_day: int) -> dict[str, CutoffState]:
    """Return each task's state at `cutoff_day`, from the shards and models of `context`."""
    batches_by_task = defaultdict[str, list[HoldoutLabels]](list)

    def collect_labels(recommender: Recommender, at_cutoff: Players, at_run_date: Players) -> None:
        batches = batches_by_task[recommender.scope.task]
        remaining_count = MAX_PLAYERS_PER_CUTOFF - sum(map(len, batches))
        if remaining_count:
            rules = recommender.rules
            batches.append(
                HoldoutLabels.from_players(at_cutoff, at_run_date, rules, remaining_count)
            )

    group_recommenders = build_recommenders(context, cutoff_day, on_shard=collect_labels)
    return {
        task: CutoffState(group_recommender, HoldoutLabels.concat(batches_by_task[task]))
        for task, group_recommender in group_recommenders.items()
    }
