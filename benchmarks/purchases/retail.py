"""A run on the retail logs, and the holdout on which its models are measured."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats
from m3rec_core.evaluation.metrics import Hits
from m3rec_core.players import Players
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_core.scores import CandidateFilter, SparseScores
from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.models.purchases.backtest import select_backtest_cutoff_day
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.steps import features, ingest, sequences
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.intermediate import DAILY

TASK = "buy"
RUN_DATE = date(2011, 12, 4)
"""This puts the backtest's cutoff day on 2011-10-15, as in the accuracy benchmark."""
ITEM_SELECTION_END = "2011-06-01"
"""Items are selected by their sales before this date, so that the holdout has no influence."""
NDCG_K = 10


def prepare_retail_run(
    events_path: Path, item_count: int, model_names: tuple[str, ...], directory: Path
) -> RunContext:
    """Run the steps up to `features` on the `item_count` best sellers of `events_path`.

    The game trains `model_names`, and its logs and warehouse are written under `directory`.
    """
    log_path = directory / "logs.parquet"
    _select_best_sellers(pd.read_parquet(events_path), item_count).to_parquet(log_path, index=False)
    game = GameConfig(
        game="shop",
        logs=str(log_path),
        warehouse=str(directory / "warehouse"),
        tasks={TASK: {"events": ["purchase"], "predicts": "item", "repeats": True}},
        purchases={"task": TASK, "models": model_names},
    )
    context = RunContext(game, RUN_DATE, "benchmark")
    context.directory.mkdir(parents=True)
    for step in (ingest, sequences, features):
        step.run(context)
    return context


def read_all_players(context: RunContext) -> Players:
    """Return all players of the run `context`, with their daily series."""
    return Players.concat(list(ShardReader(context, DAILY)))


def build_payer_holdout(context: RunContext) -> PurchaseHoldout:
    """Return the players of `context` with purchases both before and in the backtest's window."""
    cutoff_day = select_backtest_cutoff_day(RunPlan.load_from_run(context).cutoff_days)
    item_count = len(load_vocabularies(context)["item"])
    players = read_all_players(context)
    payers = players.take_rows(np.flatnonzero(players.tasks[TASK].select_until(cutoff_day).lengths))
    return PurchaseHoldout.from_players(payers, TASK, cutoff_day, item_count, len(payers))


def compute_ndcg(holdout: PurchaseHoldout, probabilities: csr_array | Floats) -> Floats:
    """Return the [players] NDCG@10 of the [players, items] `probabilities` on `holdout`."""
    all_items = CandidateFilter.from_exclusions(csr_array(probabilities.shape))
    lists = SparseScores(csr_array(probabilities)).select_top_k(NDCG_K, all_items)
    return Hits.from_lists(lists, holdout.labels).compute_ndcg(NDCG_K)


def _select_best_sellers(events: pd.DataFrame, item_count: int) -> pd.DataFrame:
    early_purchases = events[(events.ts < ITEM_SELECTION_END) & (events.event == "purchase")]
    sales = early_purchases.item_id.value_counts().reindex(events.item_id.unique(), fill_value=0)
    item_ids = sales.sort_index().sort_values(kind="stable").index[-item_count:]
    return events[events.item_id.isin(item_ids)]
