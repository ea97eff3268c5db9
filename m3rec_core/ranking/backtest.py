"""Evaluate every model's lists against the holdout labels, and select the models to publish."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.evaluation.metrics import Estimate, Hits, estimate_mean
from m3rec_core.ranking.group_recommender import GroupRecommender
from m3rec_core.ranking.holdout import HoldoutLabels
from m3rec_core.ranking.model_selection import ModelSelection, select_model
from m3rec_core.ranking.ranker import Ranker
from m3rec_core.ranking.recommender import get_baseline_names
from m3rec_core.signals.signal import Scope
from m3rec_schemas.config.tasks import TaskConfig

METRIC_DEPTHS = (1, 2, 5, 10)
"""The values of k that each metric is reported at, besides the full list length."""
LIST_METRICS = {"hr": Hits.compute_hit_rate, "mrr": Hits.compute_mrr, "ndcg": Hits.compute_ndcg}
"""Each key is a published value of `metrics.metric`."""


@dataclass(frozen=True)
class MetricResult:
    """One metric of one model's lists, on one segment of the labels."""

    level: str  # "player" or "group"
    model: str
    segment: str
    metric: str
    k: int
    estimate: Estimate


@dataclass(frozen=True)
class TaskSelections:
    """The models that produce one task's player lists and group lists."""

    player: ModelSelection
    group: ModelSelection

    @classmethod
    def from_baselines(cls, task_config: TaskConfig) -> TaskSelections:
        """Return the selections for a task with `task_config` that has no backtest."""
        return cls(_select_player_model({}, task_config), _select_group_model({}))


@dataclass(frozen=True)
class TaskBacktest:
    """The result of one task's backtest."""

    cutoff_day: int
    metrics: list[MetricResult]
    selections: TaskSelections


def run_backtest(
    group_recommender: GroupRecommender, holdout: HoldoutLabels, ranker: Ranker | None
) -> TaskBacktest:
    """Evaluate `ranker`, if any, and the models of `group_recommender` on `holdout`.

    A group's list is evaluated once for each of its members in `holdout`.
    """
    recommender = group_recommender.recommender
    segments = _build_segments(holdout, recommender.scope)

    scorers = recommender.get_scorers(ranker)
    player_lists = {
        name: recommender.recommend_players(holdout.players, scorer).targets
        for name, scorer in scorers.items()
    }
    player_ndcg = _compute_ndcg_by_model(player_lists, segments["all"], recommender.k)
    player_selection = _select_player_model(player_ndcg, recommender.scope.task_config)

    player_scorer = scorers[player_selection.model]
    group_lists = {
        name: group_recommender.recommend_groups(name, player_scorer).targets[holdout.players.group]
        for name in group_recommender.model_names
    }
    group_ndcg = _compute_ndcg_by_model(group_lists, segments["all"], recommender.k)

    eligible_count = int(recommender.rules.is_eligible.sum())
    metrics: list[MetricResult] = []
    for level, lists_by_model in (("player", player_lists), ("group", group_lists)):
        for model, targets in lists_by_model.items():
            metrics.extend(_evaluate_lists(level, model, targets, segments, eligible_count))
    selections = TaskSelections(player_selection, _select_group_model(group_ndcg))
    return TaskBacktest(recommender.scope.cutoff_day, metrics, selections)


def _select_player_model(
    ndcg_by_model: Mapping[str, Floats], task_config: TaskConfig
) -> ModelSelection:
    baselines = get_baseline_names(task_config)
    return select_model(ndcg_by_model, preferred_model="ranker", baselines=baselines)


def _select_group_model(ndcg_by_model: Mapping[str, Floats]) -> ModelSelection:
    return select_model(ndcg_by_model, preferred_model="members", baselines=("popular",))


def _compute_ndcg_by_model(
    lists_by_model: Mapping[str, Ints], labels: csr_array, k: int
) -> dict[str, Floats]:
    return {
        model: Hits.from_lists(targets, labels).compute_ndcg(k)
        for model, targets in lists_by_model.items()
    }


def _build_segments(holdout: HoldoutLabels, scope: Scope) -> dict[str, csr_array]:
    """Return, by segment name, a subset of the [players, targets] labels of `holdout`."""
    labels = holdout.to_csr(scope.size)
    history = holdout.players.tasks[scope.task]
    is_heavy_player = history.lengths > np.median(history.lengths)
    heavy_labels = (labels * is_heavy_player[:, None]).tocsr()
    heavy_labels.eliminate_zeros()
    segments = {"all": labels, "light": labels - heavy_labels, "heavy": heavy_labels}
    if scope.task_config.repeats:
        repeat_labels = labels * history.to_csr(labels.shape[1]).sign()
        segments |= {"repeat": repeat_labels, "first_time": labels - repeat_labels}
    return segments


def _evaluate_lists(
    level: str, model: str, targets: Ints, segments: Mapping[str, csr_array], eligible_count: int
) -> Iterator[MetricResult]:
    """Yield all metrics of the [players, list length] `targets`.

    A segment's metrics average over the players with a label in it. Coverage is the share of the
    `eligible_count` targets that appear in any list.
    """
    player_count, list_length = targets.shape
    depths = sorted({min(depth, list_length) for depth in (*METRIC_DEPTHS, list_length)})
    for segment, labels in segments.items():
        rows = np.flatnonzero(np.diff(labels.indptr))
        if not len(rows):
            continue
        hits = Hits.from_lists(targets[rows], labels[rows])
        for metric, compute_metric in LIST_METRICS.items():
            for k in depths:
                estimate = estimate_mean(compute_metric(hits, k))
                yield MetricResult(level, model, segment, metric, k, estimate)
    coverage = len(np.unique(targets[targets >= 0])) / max(eligible_count, 1)
    estimate = Estimate(value=coverage, interval=None, sample_size=player_count)
    yield MetricResult(level, model, "all", "coverage", list_length, estimate)
