"""Backtest the purchase models and two baselines on the days after their training data."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from m3rec_core.evaluation.labels import LABEL_WINDOW_DAYS
from m3rec_core.evaluation.metrics import Estimate, estimate_mean
from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.evaluation import CalibrationCurve, PurchaseHoldout
from m3rec_core.purchases.model import PurchaseModel
from m3rec_jobs.datasets.metrics import build_metric_row

MAX_BACKTEST_PLAYERS = 10_000


@dataclass(frozen=True)
class PurchaseBacktest:
    """The purchase models' rows of the `calibration` and `metrics` tables."""

    calibration: pa.Table
    metric_rows: list[dict]


def select_backtest_cutoff_day(cutoff_days: list[int]) -> int:
    """Return the newest of `cutoff_days` that a whole label window follows, or else the oldest."""
    latest_day = cutoff_days[-1] - LABEL_WINDOW_DAYS
    return max((day for day in cutoff_days if day <= latest_day), default=cutoff_days[0])


def run_purchase_backtest(
    models: dict[str, PurchaseModel], holdout: PurchaseHoldout, excluded: csr_array
) -> PurchaseBacktest:
    """Evaluate `models`, and the baselines `own_rates` and `popular`, on `holdout`.

    Args:
        models: The models of the holdout's cutoff day, by name. There is at least one, and all
            share their task and item priors.
        holdout: The labeled players, of whom there is at least one.
        excluded: [players, items], with an entry for each item that a player's list must not have.
    """
    first_model = next(iter(models.values()))
    task = first_model.task
    item_priors = first_model.item_priors
    models = models | {"own_rates": PurchaseModel.from_own_rates(task, item_priors)}
    probabilities_by_model = {
        model_name: model.score_players(holdout.players).values
        for model_name, model in models.items()
    }
    calibration = pa.concat_tables(
        _build_calibration_table(model_name, holdout.compute_calibration(probabilities))
        for model_name, probabilities in probabilities_by_model.items()
    )

    probabilities_by_model["popular"] = _predict_popular(item_priors, len(holdout.players))
    cutoff_day = holdout.players.cutoff_day
    metric_rows = [
        build_metric_row(estimate, task=task, cutoff_day=cutoff_day, model=name, metric=metric, k=k)
        for name, probabilities in probabilities_by_model.items()
        for (metric, k), estimate in _estimate_metrics(holdout, probabilities, excluded).items()
    ]
    return PurchaseBacktest(calibration, metric_rows)


def _predict_popular(item_priors: ItemPriors, player_count: int) -> csr_array:
    """Return the [players, items] matrix with the best sellers' basket shares in every row."""
    best_sellers = item_priors.best_sellers
    shares = np.zeros((1, len(item_priors.basket_share)), np.float32)
    shares[0, best_sellers] = item_priors.basket_share[best_sellers]
    return csr_array(shares)[np.zeros(player_count, int)]


def _build_calibration_table(model_name: str, curve: CalibrationCurve) -> pa.Table:
    return pa.table(
        {
            "model": [model_name] * len(curve.pair_counts),
            "lower": curve.lower_edges,
            "upper": curve.upper_edges,
            "predicted": curve.mean_probabilities,
            "observed": curve.observed_rates,
            "pairs": curve.pair_counts,
        }
    )


def _estimate_metrics(
    holdout: PurchaseHoldout, probabilities: csr_array, excluded: csr_array
) -> dict[tuple[str, int | None], Estimate]:
    """Return the hit rates and the Brier score, by metric name and list length."""
    hit_rates = holdout.compute_hit_rates(probabilities, excluded)
    estimates: dict[tuple[str, int | None], Estimate] = {
        key: estimate_mean(values) for key, values in hit_rates.items()
    }
    estimates["brier", None] = estimate_mean(holdout.compute_brier_scores(probabilities))
    return estimates
