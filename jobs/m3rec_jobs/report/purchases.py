"""The report's Purchases section: the predictions and the backtest of the purchase models."""

from collections import defaultdict
from typing import Any

from m3rec_jobs.report.accuracy import build_metric_bar
from m3rec_jobs.report.charts import Bar, Bars, Heatmap, Lines, Point, Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.purchases import CALIBRATION, FEATURE_IMPORTANCES
from m3rec_schemas.tables.recommendations import METRICS

MAX_FEATURE_COUNT = 15
MAX_HEATMAP_PLAYER_COUNT = 25
MAX_HEATMAP_ITEM_COUNT = 20
MIN_CALIBRATION_PAIR_COUNT = 20
"""A calibration bin with fewer pairs of a player and an item is not plotted."""
PAPER_METRICS = ("isOnNextPurchaseDate", "isNextPurchase", "isWithinWindow")
PAPER_K_VALUES = (1, 2, 3)

# Samples players by the hash of their id, payers first.
_SAMPLED_PROBABILITIES_SQL = """
WITH run_probabilities AS NOT MATERIALIZED (FROM purchase_probabilities WHERE run_date = $run_date)
SELECT model, player_id, item_id, probability, coalesce(name, item_id) AS item_name
FROM run_probabilities LEFT JOIN catalog USING (item_id)
WHERE player_id IN (
    SELECT player_id FROM run_probabilities WHERE rank = 1 AND model = $model
    ORDER BY has_paid DESC, hash(player_id) LIMIT $player_count
)
ORDER BY player_id, item_id, model
"""


def build_purchases_section(sources: Sources) -> Section | None:
    """Return the purchase models' results, or None if the game in `sources` has no `purchases`."""
    config = sources.context.game.purchases
    if config is None:
        return None
    metric_rows = sources.read_records(METRICS)
    panels = []
    if sources.published_run is not None:
        panels += _build_probability_panels(sources, config.models)
    panels += [
        _build_calibration_panel(sources),
        _build_top_k_accuracy_panel(metric_rows),
        _build_brier_score_panel(metric_rows),
        _build_feature_importances_panel(sources),
    ]
    return Section("Purchases", "Predictions for each player's next purchase day.", panels)


def _build_probability_panels(sources: Sources, models: tuple[str, ...]) -> list[Panel]:
    """Return Figure 1 of the purchase paper: the same players and items for each of `models`."""
    predictions = sources.query_records(
        _SAMPLED_PROBABILITIES_SQL,
        run_date=sources.context.run_date,
        model=models[0],
        player_count=MAX_HEATMAP_PLAYER_COUNT,
    )
    probabilities = {
        (row.model, row.player_id, row.item_id): row.probability for row in predictions
    }
    item_names = {row.item_id: row.item_name for row in predictions}
    player_ids = list(dict.fromkeys(row.player_id for row in predictions))
    item_ids = _select_top_items(predictions)
    # Columns are numbered instead of named, so that a shared report reveals no player's spending.
    column_labels = [str(index + 1) for index in range(len(player_ids))]

    panels = []
    for model in models:
        heatmap_rows = []
        for item_id in item_ids:
            values = [
                probabilities.get((model, player_id, item_id), 0.0) for player_id in player_ids
            ]
            heatmap_rows.append((item_names[item_id], values))
        heatmap = Heatmap(column_labels, heatmap_rows)
        caption = (
            f"Each column is a sampled player. The darkest cell is {heatmap.max_magnitude:.0%}."
        )
        panels.append(Panel(f"Probability by player and item: {model}", heatmap, caption, width=2))
    return panels


def _select_top_items(predictions: list[Any]) -> list[str]:
    """Return the ids of the items with the highest sums of probabilities in `predictions`."""
    probability_sums: defaultdict[str, float] = defaultdict(float)
    for prediction in predictions:
        probability_sums[prediction.item_id] += prediction.probability
    item_ids = sorted(probability_sums, key=lambda item_id: -probability_sums[item_id])
    return item_ids[:MAX_HEATMAP_ITEM_COUNT]


def _build_calibration_panel(sources: Sources) -> Panel:
    points = [
        Point(line_name=bin_row.model, x=bin_row.predicted, y=bin_row.observed)
        for bin_row in sources.read_records(CALIBRATION)
        if bin_row.pairs >= MIN_CALIBRATION_PAIR_COUNT
    ]
    caption = (
        "Predicted probability (x) against observed purchase rate (y). "
        "The diagonal is perfect calibration."
    )
    return Panel("Calibration", Lines(points), caption)


def _build_top_k_accuracy_panel(metric_rows: list[Any]) -> Panel:
    paper_rows = [row for row in metric_rows if row.metric in PAPER_METRICS]
    accuracies = {(row.model, row.metric, row.k): row.value for row in paper_rows}
    table_rows = []
    for model in dict.fromkeys(row.model for row in paper_rows):
        cells = [
            " / ".join(f"{accuracies[model, metric, k]:.0%}" for k in PAPER_K_VALUES)
            for metric in PAPER_METRICS
        ]
        table_rows.append((model, *cells))
    caption = (
        "The share of players who bought one of their top items: on their next purchase day, as "
        "their next purchase, or at any time in the label window. The baseline own_rates ranks "
        "items by the player's own purchase history."
    )
    return Panel(
        title=f"Accuracy at the top {' / '.join(map(str, PAPER_K_VALUES))}",
        chart=Table(("model", *PAPER_METRICS), table_rows),
        caption=caption,
        width=2,
    )


def _build_brier_score_panel(metric_rows: list[Any]) -> Panel:
    bars = [build_metric_bar(row) for row in metric_rows if row.metric == "brier"]
    caption = "The squared error of the probabilities. Lower is better."
    return Panel("Brier score", Bars(bars), caption)


def _build_feature_importances_panel(sources: Sources) -> Panel:
    features = sorted(sources.read_records(FEATURE_IMPORTANCES), key=lambda row: -row.importance)
    bars = [Bar(row.feature, row.importance) for row in features[:MAX_FEATURE_COUNT]]
    caption = "Each feature's share of the total importance in the trees model."
    return Panel("Feature importances", Bars(bars, number_format=".2%"), caption, width=3)
