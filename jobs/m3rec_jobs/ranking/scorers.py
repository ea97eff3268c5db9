"""Load each task's scorers at the run date, and decide which of them are published."""

from collections.abc import Mapping
from dataclasses import dataclass

from m3rec_core.experiments.competitors import ImplicitALS, RandomModel
from m3rec_core.ranking.backtest import TaskSelections
from m3rec_core.ranking.group_recommender import GroupRecommender
from m3rec_core.ranking.recommender import Recommender, Scorer
from m3rec_core.signals.models import ModelSignal
from m3rec_jobs.experiments.assignment import get_arm_models
from m3rec_jobs.ranking.recommenders import build_recommenders
from m3rec_jobs.ranking.rule_checks import check_rule_ids
from m3rec_jobs.ranking.storage import load_ranker, load_selections
from m3rec_jobs.runs.context import RunContext

ALWAYS_AVAILABLE_MODELS = ("m3rec", "popular")


@dataclass(frozen=True)
class TaskScorers:
    """What the executors need to produce one task's player lists."""

    recommender: Recommender
    selected_scorer: Scorer  # for the players that are not in an experiment
    scorers: dict[str, Scorer]  # by model name, for the arms of an experiment

    def get_scorer(self, model_name: str) -> Scorer:
        """Return the scorer of `model_name`, or `selected_scorer` if this run has no such model.

        That applies to the name `best`, and to a model with too little training data.
        """
        return self.scorers.get(model_name, self.selected_scorer)


@dataclass(frozen=True)
class TaskScoringPlan:
    """One task's published models. Only `player_scorers` is sent to the executors."""

    selections: TaskSelections  # after the `publish.model` override
    player_scorers: TaskScorers
    group_recommender: GroupRecommender


def build_scoring_plans(context: RunContext) -> dict[str, TaskScoringPlan]:
    """Return each task's plan, from the models and selections that `context` has saved."""
    tasks_without_ranker = [task for task in context.game.tasks if not _needs_ranker(context, task)]
    group_recommenders = build_recommenders(
        context, context.run_day, tasks_without_ranker=tasks_without_ranker
    )
    plans = {}
    for task, group_recommender in group_recommenders.items():
        check_rule_ids(context, group_recommender.recommender.rules)
        plans[task] = _build_scoring_plan(context, task, group_recommender)
    return plans


def build_choice_rows(plans: Mapping[str, TaskScoringPlan]) -> list[dict]:
    """Return the rows of `choices`: one for each task in `plans` and each level."""
    rows = []
    for task, plan in plans.items():
        selection_by_level = {"player": plan.selections.player, "group": plan.selections.group}
        for level, selection in selection_by_level.items():
            rows.append(
                {"task": task, "level": level, "model": selection.model, "why": selection.why}
            )
    return rows


def _build_scoring_plan(
    context: RunContext, task: str, group_recommender: GroupRecommender
) -> TaskScoringPlan:
    recommender = group_recommender.recommender
    scorers = recommender.get_scorers(load_ranker(context, task, context.run_day))
    backtest_selections = load_selections(context, task)
    requested_model = context.game.publish.model
    selections = TaskSelections(
        player=backtest_selections.player.apply_override(requested_model, scorers),
        group=backtest_selections.group.apply_override(
            requested_model, group_recommender.model_names
        ),
    )
    player_scorers = TaskScorers(
        recommender=recommender,
        selected_scorer=scorers[selections.player.model],
        scorers=scorers | _build_experiment_scorers(context, group_recommender),
    )
    return TaskScoringPlan(selections, player_scorers, group_recommender)


def _needs_ranker(context: RunContext, task: str) -> bool:
    """Return whether any list of `task` may come from the ranker.

    A task without the model in `publish.model` uses the backtest's selection, which may be the
    ranker. That cannot happen with one of `ALWAYS_AVAILABLE_MODELS`.
    """
    if context.game.publish.model not in ALWAYS_AVAILABLE_MODELS:
        return True
    return "ranker" in get_arm_models(context, task)


def _build_experiment_scorers(
    context: RunContext, group_recommender: GroupRecommender
) -> dict[str, Scorer]:
    """Return the scorers that only experiments use. ALS is trained only if an arm names it."""
    scope = group_recommender.recommender.scope
    seed = context.game.seed
    random_model = RandomModel(scope.size, seed, context.run_day)
    scorers: dict[str, Scorer] = {
        "random": ModelSignal(scope, "random", "random", random_model.score_players)
    }
    if "als" in get_arm_models(context, scope.task):
        als_model = ImplicitALS.fit(group_recommender.sample, scope.task, scope.size, seed)
        scorers["als"] = ModelSignal(scope, "als", "similar", als_model.score_players)
    return scorers
