"""Build the rows of the lists that many players share: the default list and the group lists."""

import pyarrow as pa

from m3rec_jobs.ranking.list_rows import build_list_rows
from m3rec_jobs.ranking.scorers import TaskScoringPlan


def build_default_rows(plan: TaskScoringPlan) -> pa.Table:
    """Return the rows of `default_recommendations` for the task of `plan`."""
    recommender = plan.player_scorers.recommender
    lists = recommender.recommend_newcomers()
    return build_list_rows(lists, recommender.scope.task, recommender.rules.vocabulary)


def build_group_rows(plan: TaskScoringPlan) -> pa.Table:
    """Return the rows of `group_recommendations` for the task of `plan`. Empty groups get none."""
    rules = plan.player_scorers.recommender.rules
    lists = plan.group_recommender.recommend_groups(
        plan.selections.group.model, plan.player_scorers.selected_scorer
    )
    lists.targets[rules.group_sizes == 0] = -1
    group_ids = pa.array(range(rules.scope.group_count))
    return build_list_rows(lists, rules.scope.task, rules.vocabulary, group_id=group_ids)
