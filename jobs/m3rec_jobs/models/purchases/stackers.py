"""Fit a stacker for each purchase model and cutoff day, on out-of-time predictions."""

from itertools import pairwise

import numpy as np

from m3rec_core.players import Players
from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_core.purchases.stacker import LogisticStacker
from m3rec_core.purchases.stacking_features import StackingExamples, StackingFeatures
from m3rec_jobs.models.purchases.config import get_purchase_config
from m3rec_jobs.models.purchases.minibatches import list_training_cutoff_days
from m3rec_jobs.models.purchases.storage import StackerRecord, load_estimator
from m3rec_jobs.runs.context import RunContext

MAX_HOLDOUT_PLAYERS = 3_000


def fit_stackers(
    context: RunContext, payers: Players, item_count: int
) -> dict[tuple[str, int], StackerRecord]:
    """Return the stackers for the saved estimators of `context`, by (model name, cutoff day).

    Each training cutoff day's estimator is evaluated on `payers` in the days up to the next one.
    A cutoff day's stacker is fitted on all such holdouts that end on or before it. A day before
    the first purchase has no stacker. `item_count` is the size of the item vocabulary.
    """
    config = get_purchase_config(context)
    cutoff_days = list_training_cutoff_days(context)
    purchases = payers.tasks[config.task]
    priors_by_day = {
        day: ItemPriors.from_purchases(purchases.select_until(day), item_count)
        for day in cutoff_days
        if (purchases.day <= day).any()
    }
    records: dict[tuple[str, int], StackerRecord] = {}
    for model_name in config.models:
        example_sets: list[StackingExamples] = []
        for previous_day, cutoff_day in pairwise(cutoff_days):
            holdout = PurchaseHoldout.from_players(
                payers,
                config.task,
                cutoff_day=previous_day,
                item_count=item_count,
                max_players=MAX_HOLDOUT_PLAYERS,
                window_days=cutoff_day - previous_day,
            )
            if previous_day in priors_by_day and len(holdout.players):
                estimator = load_estimator(context, model_name, previous_day)
                features = StackingFeatures.from_players(
                    holdout.players, config.task, priors_by_day[previous_day], estimator
                )
                rng = np.random.default_rng([context.game.seed, len(example_sets)])
                example_sets.append(features.sample_examples(holdout.labels, rng))
            if cutoff_day in priors_by_day:
                stacker = LogisticStacker.fit(example_sets)
                records[model_name, cutoff_day] = StackerRecord(priors_by_day[cutoff_day], stacker)
    return records
