"""Train the purchase models for each cutoff day, and backtest them."""

from m3rec_core.players import Players
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.models.purchases.backtest import (
    MAX_BACKTEST_PLAYERS,
    run_purchase_backtest,
    select_backtest_cutoff_day,
)
from m3rec_jobs.models.purchases.estimators import train_dnns, train_forest
from m3rec_jobs.models.purchases.importances import build_importance_table
from m3rec_jobs.models.purchases.minibatches import plan_minibatches
from m3rec_jobs.models.purchases.payers import cache_payers, read_payer_sample
from m3rec_jobs.models.purchases.stackers import fit_stackers
from m3rec_jobs.models.purchases.storage import (
    load_purchase_models,
    save_dnns,
    save_forest,
    save_stackers,
)
from m3rec_jobs.ranking.purchase_probabilities import build_excluded_items
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_schemas.tables.purchases import CALIBRATION, FEATURE_IMPORTANCES
from m3rec_schemas.tables.recommendations import METRICS


def run(context: RunContext) -> None:
    """Save the purchase models of `context`, with their importances, calibration and metrics."""
    config = context.game.purchases
    if config is None:
        return
    items = load_vocabularies(context)["item"]
    series_schema = load_series_schema(context)

    with cache_payers(context):
        payers = read_payer_sample(context)
        minibatch_specs = plan_minibatches(context, payers)
        if "trees" in config.models:
            forest = train_forest(context, minibatch_specs)
            save_forest(context, forest)
            importances = build_importance_table(forest, series_schema, items)
            context.write_table(FEATURE_IMPORTANCES, importances)
        if "dnn" in config.models:
            save_dnns(context, train_dnns(context, minibatch_specs))
    save_stackers(context, fit_stackers(context, payers, len(items)))
    _write_backtest(context, payers, config.task, len(items))


def _write_backtest(context: RunContext, payers: Players, task: str, item_count: int) -> None:
    cutoff_day = select_backtest_cutoff_day(RunPlan.load_from_run(context).cutoff_days)
    models = load_purchase_models(context, cutoff_day)
    holdout = PurchaseHoldout.from_players(
        payers, task, cutoff_day, item_count, MAX_BACKTEST_PLAYERS
    )
    if not models or not len(holdout.players):
        return

    excluded = build_excluded_items(holdout.players, item_count, context.game)
    backtest = run_purchase_backtest(models, holdout, excluded)

    context.write_table(CALIBRATION, backtest.calibration)
    context.write_table(METRICS, backtest.metric_rows, part="purchases")
