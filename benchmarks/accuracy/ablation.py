"""Measure each model's NDCG@10 alone, and the ranker's loss of NDCG@10 without that model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from benchmarks.environments import import_judge
from m3rec_core.evaluation.metrics import estimate_mean
from m3rec_core.players import Players
from m3rec_core.ranking.ranker import Ranker
from m3rec_core.ranking.recommender import Recommender, Scorer
from m3rec_core.ranking.training_data import iter_labeled_candidates, merge_examples
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.ranking.cutoff_state import CutoffState, build_cutoff_states
from m3rec_jobs.ranking.recommenders import build_recommenders, create_shard_reader
from m3rec_jobs.ranking.storage import load_ranker
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan


def measure_model_contributions(context: RunContext, case) -> dict:
    """Return the NDCG@10 of each model (`own`) and its gain for the ranker (`adds`) on `case`."""
    labels_by_player = case.truth()
    players = _load_players(context, list(labels_by_player))
    recommender = build_recommenders(context, context.run_day)[case.task].recommender
    scorers = recommender.get_scorers(load_ranker(context, case.task, context.run_day))
    ndcg_by_model = {
        name: _compute_ndcg(recommender, scorer, players, labels_by_player)
        for name, scorer in scorers.items()
    }

    earlier_days = RunPlan.load_from_run(context).cutoff_days[:-1]
    states = [build_cutoff_states(context, day)[case.task] for day in earlier_days]
    recommenders = [recommender, *(state.recommender for state in states)]
    gains = {}
    for name in recommender.trained_model_names:
        with _omit_signal(recommenders, name):
            ablated_ranker = _train_ranker(context, states)
            ablated_ndcg = _compute_ndcg(recommender, ablated_ranker, players, labels_by_player)
        gain = estimate_mean(ndcg_by_model["ranker"] - ablated_ndcg)
        assert gain.interval is not None
        gains[name] = {"ndcg@10": round(gain.value, 4), "interval": round(gain.interval, 4)}
    mean_ndcg = {name: round(ndcg.mean(), 4) for name, ndcg in ndcg_by_model.items()}
    return {"own": mean_ndcg, "adds": gains}


def _load_players(context: RunContext, player_ids: list[str]) -> Players:
    """Return the players with `player_ids`, in that order."""
    players = Players.concat(list(create_shard_reader(context)))
    indices = load_vocabularies(context)["player"].find_indices(pa.array(player_ids))
    order = np.argsort(players.player)
    return players.take_rows(order[np.searchsorted(players.player[order], indices)])


@contextmanager
def _omit_signal(recommenders: Sequence[Recommender], omitted_name: str) -> Iterator[None]:
    """Remove the signal `omitted_name` from `recommenders` for the duration of the block."""
    original_signals = [recommender.signals for recommender in recommenders]
    for recommender in recommenders:
        recommender.signals = {
            name: signal for name, signal in recommender.signals.items() if name != omitted_name
        }
    try:
        yield
    finally:
        for recommender, signals in zip(recommenders, original_signals, strict=True):
            recommender.signals = signals


def _train_ranker(context: RunContext, states: Sequence[CutoffState]) -> Ranker:
    seed = context.game.seed
    batches = [
        batch
        for state in states
        for batch in iter_labeled_candidates(state.recommender, state.holdout, seed)
    ]
    examples = merge_examples(batches, context.run_day)
    assert examples is not None
    return Ranker.fit(examples, seed)


def _compute_ndcg(
    recommender: Recommender,
    scorer: Scorer,
    players: Players,
    labels_by_player: dict[str, set[str]],
) -> np.ndarray:
    """Return the judge's [players] NDCG@10. `labels_by_player` has the order of `players`."""
    target_ids = np.array(recommender.rules.vocabulary.ids.to_pylist())
    lists = recommender.recommend_players(players, scorer).targets
    ndcg = []
    for targets, (player_id, labels) in zip(lists, labels_by_player.items(), strict=True):
        listed_ids = list(target_ids[targets[targets >= 0]])
        ndcg.append(import_judge().score({player_id: listed_ids}, {player_id: labels})["ndcg@10"])
    return np.array(ndcg)
