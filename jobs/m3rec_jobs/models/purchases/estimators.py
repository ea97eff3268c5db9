"""Train the forest and the DNNs, from scratch or with a warm start from the parent run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, pairwise

from m3rec_core.purchases.dnn import PurchaseDNN
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.tree_training import fit_trees
from m3rec_core.purchases.trees import ExtraTrees
from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.models.purchases.config import get_purchase_config
from m3rec_jobs.models.purchases.minibatches import MinibatchSpec, list_training_cutoff_days
from m3rec_jobs.models.purchases.storage import load_dnn, load_forest
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_tasks


def train_forest(context: RunContext, specs: list[MinibatchSpec]) -> Forest:
    """Return the forest of the run `context`, fitting each of `specs` as one Spark task.

    A warm start fits one minibatch per training cutoff day, which replaces the oldest inherited
    ensemble of that day's interval.
    """
    inherited_ensembles = []
    if context.parent:
        parent_ensembles = load_forest(context.parent).ensembles
        inherited_ensembles = _remap_estimators(parent_ensembles, context.parent, context)
    pending_specs = _select_pending_specs(context, specs, is_warm_start=bool(inherited_ensembles))
    new_ensembles = []
    if pending_specs:
        results = map_tasks(context, partial(_fit_ensemble, pending_specs), len(pending_specs))
        new_ensembles = [trees for trees in results if trees is not None]
    ensembles = sorted(
        new_ensembles + inherited_ensembles, key=lambda trees: -trees.schema.training_cutoff_day
    )
    if context.retrain:
        ensembles = _prune_ensembles(ensembles, specs, list_training_cutoff_days(context))
    return Forest(tuple(ensembles))


def train_dnns(context: RunContext, specs: list[MinibatchSpec]) -> dict[int, PurchaseDNN]:
    """Train on `specs`, on the driver, and return the DNNs of `context` by training cutoff day.

    Each day's DNN is fine-tuned from the newest one that was trained on no later day. A day without
    a minibatch uses that one unchanged, if there is one.
    """
    dnns = []
    if context.parent:
        parent_days = list_training_cutoff_days(context.parent)
        parent_dnns = [dnn for day in parent_days if (dnn := load_dnn(context.parent, day))]
        dnns = _remap_estimators(parent_dnns, context.parent, context)
    pending_specs = _select_pending_specs(context, specs, is_warm_start=bool(dnns))
    for day, day_specs in groupby(pending_specs, lambda spec: spec.training_cutoff_day):
        if dnn := _fit_dnn(context, list(day_specs), _find_newest_dnn(dnns, day)):
            dnns.append(dnn)
    return {
        day: dnn
        for day in list_training_cutoff_days(context)
        if (dnn := _find_newest_dnn(dnns, day))
    }


def _select_pending_specs(
    context: RunContext, specs: list[MinibatchSpec], is_warm_start: bool
) -> list[MinibatchSpec]:
    """Return the `specs` that this run trains on."""
    if not is_warm_start:
        return specs
    if not context.retrain:
        return []
    return [spec for spec in specs if spec.index == 0]


def _remap_estimators[Estimator: (ExtraTrees, PurchaseDNN)](
    estimators: Sequence[Estimator], parent: RunContext, context: RunContext
) -> list[Estimator]:
    """Convert the `estimators` of `parent` to the item and series indices of `context`.

    Return none of them if any uses an item or a series that `context` does not have.
    """
    if not estimators:
        return []
    parent_item_ids = load_vocabularies(parent)["item"].ids
    item_map = load_vocabularies(context)["item"].find_indices(parent_item_ids)
    series_map = load_series_schema(parent).build_index_map(load_series_schema(context), item_map)
    remapped_estimators = []
    for estimator in estimators:
        schema = estimator.schema.remap_indices(series_map, item_map)
        if schema is None:
            return []
        remapped_estimators.append(replace(estimator, schema=schema))
    return remapped_estimators


def _fit_ensemble(
    specs: list[MinibatchSpec], context: RunContext, spec_index: int
) -> ExtraTrees | None:
    spec = specs[spec_index]
    minibatch = spec.sample_minibatch(context)
    if minibatch is None:
        return None
    tree_count = get_purchase_config(context).batch_trees
    return fit_trees(minibatch, tree_count, spec.create_training_rng(context))


def _prune_ensembles(
    ensembles: list[ExtraTrees], specs: list[MinibatchSpec], cutoff_days: list[int]
) -> list[ExtraTrees]:
    """Keep, in the interval that ends on each of `cutoff_days`, as many as `specs` has that day.

    `ensembles` is ordered newest first, so the oldest are dropped.
    """
    retained_ensembles = []
    for previous_day, cutoff_day in pairwise([float("-inf"), *cutoff_days]):
        capacity = sum(spec.training_cutoff_day == cutoff_day for spec in specs)
        interval_ensembles = [
            trees
            for trees in ensembles
            if previous_day < trees.schema.training_cutoff_day <= cutoff_day
        ]
        retained_ensembles += interval_ensembles[:capacity]
    return retained_ensembles


def _fit_dnn(
    context: RunContext, specs: list[MinibatchSpec], source_dnn: PurchaseDNN | None
) -> PurchaseDNN | None:
    """Train on the `specs` of one day, in the first one's schema, starting from `source_dnn`."""
    from m3rec_core.purchases.dnn_training import train_dnn  # executors do not import torch

    first_spec, *other_specs = specs
    first_minibatch = first_spec.sample_minibatch(context)
    if first_minibatch is None:
        return None
    rng = first_spec.create_training_rng(context)
    dnn = PurchaseDNN.from_minibatch(first_minibatch, get_purchase_config(context).dnn_units, rng)
    if source_dnn is not None:
        dnn = dnn.transfer_parameters(source_dnn)
    # A generator, so that the minibatches are not all in memory at once.
    other_minibatches = (spec.sample_minibatch(context, dnn.schema) for spec in other_specs)
    return train_dnn(dnn, chain([first_minibatch], filter(None, other_minibatches)), rng)


def _find_newest_dnn(dnns: list[PurchaseDNN], cutoff_day: int) -> PurchaseDNN | None:
    """Return the newest of `dnns` up to `cutoff_day`. Of several from one day, return the last."""
    eligible_dnns = [dnn for dnn in reversed(dnns) if dnn.schema.training_cutoff_day <= cutoff_day]
    return max(eligible_dnns, key=lambda dnn: dnn.schema.training_cutoff_day, default=None)
