"""Plan a run's minibatches, and sample each one from the cached payers."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.baskets import Baskets
from m3rec_core.players import Players
from m3rec_core.purchases.estimator import EstimatorSchema
from m3rec_core.purchases.minibatches import Minibatch, sample_minibatch
from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.models.purchases.config import get_purchase_config
from m3rec_jobs.models.purchases.payers import read_payers
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan

BASKETS_PER_MINIBATCH = 200
"""A training cutoff day gets at most one minibatch per this many baskets; more would be copies."""


@dataclass(frozen=True)
class MinibatchSpec:
    """Identifies a minibatch. Within a run, the same spec always yields the same samples."""

    training_cutoff_day: int  # the last day that its features and labels may use
    index: int  # among the minibatches of that day

    def sample_minibatch(
        self, context: RunContext, schema: EstimatorSchema | None = None
    ) -> Minibatch | None:
        """Sample the minibatch from the payers of `context`, or return None if they have no label.

        Without `schema`, the sampled labels determine the features and items.
        """
        config = get_purchase_config(context)
        rng = self._create_sampling_rng(context)
        shards = rng.permutation(RunPlan.load_from_run(context).shard_count)
        payers = read_payers(context, shards, self.training_cutoff_day, config.batch_players)
        if len(payers) > config.batch_players:
            rows = rng.choice(len(payers), config.batch_players, replace=False)
            payers = payers.take_rows(np.sort(rows))
        series_schema = load_series_schema(context)
        return sample_minibatch(
            payers, config.task, series_schema, config.batch_players, rng, schema
        )

    def create_training_rng(self, context: RunContext) -> np.random.Generator:
        """Return a generator for fitting in the run `context`, independent of the sampling one."""
        return self._create_sampling_rng(context).spawn(1)[0]

    def _create_sampling_rng(self, context: RunContext) -> np.random.Generator:
        seeds = np.array([context.game.seed, context.run_day, self.training_cutoff_day, self.index])
        return np.random.default_rng(seeds.astype(np.uint32))


def list_training_cutoff_days(context: RunContext) -> list[int]:
    """Return the cutoff days of the plan of `context`, preceded by one more.

    The first cutoff day's stacker is fitted on the days after that additional one.
    """
    cutoff_days = RunPlan.load_from_run(context).cutoff_days
    stride_days = cutoff_days[1] - cutoff_days[0] if len(cutoff_days) > 1 else 1
    return [cutoff_days[0] - stride_days, *cutoff_days]


def plan_minibatches(context: RunContext, payers: Players) -> list[MinibatchSpec]:
    """Distribute the minibatches of `context` evenly over its training cutoff days, oldest first.

    A day gets fewer if `payers` have few baskets up to it.
    """
    config = get_purchase_config(context)
    baskets = Baskets.from_days(payers.tasks[config.task])
    cutoff_days = list_training_cutoff_days(context)
    minibatch_counts, _ = np.histogram(np.linspace(0, 1, config.batches), len(cutoff_days))
    specs = []
    for cutoff_day, minibatch_count in zip(cutoff_days, minibatch_counts, strict=True):
        basket_count = np.count_nonzero(baskets.day <= cutoff_day)
        for index in range(minibatch_count):
            if index * BASKETS_PER_MINIBATCH < basket_count:
                specs.append(MinibatchSpec(cutoff_day, index))
    return specs
