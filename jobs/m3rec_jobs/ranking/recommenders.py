"""Assemble a run's models, signals and rules into fitted recommenders for one cutoff day."""

from collections.abc import Callable, Container
from functools import partial

from m3rec_core.m3rec.model import M3Rec
from m3rec_core.players import Players, sample_shards
from m3rec_core.ranking.group_recommender import GroupRecommender
from m3rec_core.ranking.recommender import Recommender
from m3rec_core.ranking.rules import RuleEngine
from m3rec_core.signals.models import ModelSignal, SequenceModelSignal
from m3rec_core.signals.signal import Scope, Signal
from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.datasets.targets import load_catalogs, load_vocabularies
from m3rec_jobs.models.m3rec import load_m3rec_model
from m3rec_jobs.models.purchases.storage import load_purchase_models
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.config.rules import TaskRules
from m3rec_schemas.tables.intermediate import DAILY, MEMBERSHIPS

SAMPLE_ACTION_COUNT = 2_000_000
"""The approximate size of the sample that `Signal.fit` receives."""

ShardCallback = Callable[[Recommender, Players, Players], None]
"""Receives a recommender and one shard's players, at the cutoff day and at the run date."""


def create_shard_reader(context: RunContext) -> ShardReader:
    """Return a reader of the shards of `context`, with the tables that the signals read."""
    if context.game.purchases:  # Only the purchase models read the daily series.
        return ShardReader(context, MEMBERSHIPS, DAILY)
    return ShardReader(context, MEMBERSHIPS)


def build_recommenders(
    context: RunContext,
    cutoff_day: int,
    on_shard: ShardCallback | None = None,
    tasks_without_ranker: Container[str] = (),
) -> dict[str, GroupRecommender]:
    """Return each task's recommender, fitted on the events up to `cutoff_day`.

    Args:
        context: The run whose shards and models are read.
        cutoff_day: One of the run plan's cutoff days.
        on_shard: Called for each task and shard, so that a caller needs no pass of its own.
        tasks_without_ranker: The tasks that omit the signals that only the ranker reads.
    """
    game = context.game
    m3rec_model = load_m3rec_model(context, cutoff_day)
    recommenders = _create_recommenders(context, cutoff_day, m3rec_model, tasks_without_ranker)

    shards = create_shard_reader(context)
    for shard in shards:
        at_run_date = shard.select_joined_by(cutoff_day)
        at_cutoff = at_run_date.select_until(cutoff_day)
        for recommender in recommenders.values():
            recommender.observe(at_cutoff)
            if on_shard is not None:
                on_shard(recommender, at_cutoff, at_run_date)

    known_players = (shard.select_known_at(cutoff_day) for shard in shards)
    sample = sample_shards(known_players, SAMPLE_ACTION_COUNT)
    group_recommenders = {}
    for task, recommender in recommenders.items():
        recommender.fit(sample)
        score_groups = m3rec_model.score_groups if task == game.main_task else None
        group_recommenders[task] = GroupRecommender(recommender, sample, score_groups)
    return group_recommenders


def _create_recommenders(
    context: RunContext, cutoff_day: int, m3rec_model: M3Rec, tasks_without_ranker: Container[str]
) -> dict[str, Recommender]:
    """Return each task's recommender, before it has observed any shard."""
    game = context.game
    catalogs = load_catalogs(context, cutoff_day)
    vocabularies = load_vocabularies(context)
    purchase_models = load_purchase_models(context, cutoff_day)
    recommenders = {}
    for task, task_config in game.tasks.items():
        rules_config = game.rules.get(task, TaskRules())
        scope = Scope(
            task=task,
            cutoff_day=cutoff_day,
            tasks=game.tasks,
            catalogs=catalogs,
            group_count=game.groups.count,
            new_days=rules_config.new_days,
        )
        score_players = partial(m3rec_model.score_players, task=task)
        model_signals: dict[str, Signal] = {
            "m3rec": SequenceModelSignal(scope, "m3rec", "sequence", score_players)
        }
        if game.purchases and game.purchases.task == task:
            for name, model in purchase_models.items():
                model_signals[name] = ModelSignal(scope, name, "purchase", model.score_players)
        vocabulary = vocabularies[task_config.predicts].select_until(cutoff_day)
        recommenders[task] = Recommender(
            rules=RuleEngine(scope, rules_config, vocabulary),
            model_signals=model_signals,
            k=game.top_k,
            supports_ranker=task not in tasks_without_ranker,
        )
    return recommenders
