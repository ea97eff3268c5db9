"""Compare a run's purchase models with each player's own smoothed rates, on the holdout."""

import time
from dataclasses import asdict, replace
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from benchmarks.purchases.retail import TASK, build_payer_holdout, compute_ndcg, read_all_players
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.decay import compute_decay
from m3rec_core.evaluation.metrics import estimate_mean
from m3rec_core.players import Players
from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.model import PurchaseModel
from m3rec_jobs.models.purchases.storage import load_purchase_models
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.steps import train_purchases
from m3rec_schemas.tables.purchases import CALIBRATION
from m3rec_schemas.tables.recommendations import METRICS

BASELINE_PRIOR_BASKETS = (0.5, 1, 2, 3, 5)
BASELINE_HALF_LIVES_DAYS = (60, 180, np.inf)
SCORING_BATCH_SIZE = 2000


def measure_model_accuracy(context: RunContext) -> dict:
    """Train the purchase models of `context`, and return their accuracy and speed."""
    start_time = time.perf_counter()
    train_purchases.run(context)
    results: dict = {"step_seconds": round(time.perf_counter() - start_time, 1)}

    holdout = build_payer_holdout(context)
    models = load_purchase_models(context, holdout.players.cutoff_day)
    models["without_trees"] = replace(models["trees"], estimator=Forest(()))
    probabilities = {
        name: model.score_players(holdout.players).values for name, model in models.items()
    }
    probabilities["own_rates"] = _tune_own_rates(holdout, models["trees"].item_priors)
    ndcg = {name: compute_ndcg(holdout, matrix) for name, matrix in probabilities.items()}
    brier = {name: holdout.compute_brier_scores(matrix) for name, matrix in probabilities.items()}
    for name in probabilities:
        results[name] = {
            "ndcg@10": round(float(ndcg[name].mean()), 4),
            "brier": round(float(brier[name].mean()), 4),
        }

    players = read_all_players(context)
    for name, model in load_purchase_models(context, context.run_day).items():
        results[name] |= {
            "players_per_cpu_second": _measure_scoring_speed(model, players),
            "ndcg_gain": asdict(estimate_mean(ndcg[name] - ndcg["own_rates"])),
            "brier_gain": asdict(estimate_mean(brier["own_rates"] - brier[name])),
        }
    return results | {
        "paper_table": _read_hit_rates(context),
        "calibration": _read_calibration(context),
        "brier_vs_own_rates": round(results["trees"]["brier"] / results["own_rates"]["brier"], 4),
    }


def _tune_own_rates(holdout: PurchaseHoldout, item_priors: ItemPriors) -> csr_array:
    """Return the players' rates for all items, with the parameters that do best on `holdout`."""
    purchases = holdout.players.tasks[TASK]
    cutoff_day = holdout.players.cutoff_day
    pairs = purchases.pairs
    baskets = Baskets.from_days(purchases)

    def compute_rates(prior_baskets: float, half_life_days: float) -> csr_array:
        pair_counts = pairs.compute_decayed_visits(cutoff_day, half_life_days)
        purchase_counts = pairs.to_csr(pair_counts, holdout.item_count).toarray()
        basket_weights = compute_decay(cutoff_day - baskets.day, half_life_days)
        basket_counts = baskets.sum_by_player(basket_weights)[:, None]
        smoothed_counts = purchase_counts + prior_baskets * item_priors.basket_share
        return csr_array(smoothed_counts / (basket_counts + prior_baskets))

    grid = product(BASELINE_PRIOR_BASKETS, BASELINE_HALF_LIVES_DAYS)
    candidates = (compute_rates(*parameters) for parameters in grid)
    return min(candidates, key=lambda rates: holdout.compute_brier_scores(rates).mean())


def _measure_scoring_speed(model: PurchaseModel, players: Players) -> int:
    """Return the number of `players` that `model` scores per CPU second."""
    start_time = time.process_time()
    for batch in players.iter_batches(SCORING_BATCH_SIZE):
        model.score_players(batch)
    return round(len(players) / (time.process_time() - start_time))


def _read_hit_rates(context: RunContext) -> dict[str, list[float]]:
    """Return the backtest's hit rates at k = 1, 2 and 3, keyed by model and metric."""
    rows = context.read_table(METRICS).to_pandas().dropna(subset="k")
    groups = rows.groupby(["model", "metric"]).value
    return {f"{model} {metric}": list(values.round(3)) for (model, metric), values in groups}


def _read_calibration(context: RunContext) -> list[list[float]]:
    curve = context.read_table(CALIBRATION).to_pandas().query("model == 'trees'")
    return curve[["predicted", "observed", "pairs"]].round(3).values.tolist()
