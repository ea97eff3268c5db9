"""Compare consecutive warm-started runs with one run from scratch: training time and accuracy."""

import argparse
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from benchmarks.environments import import_judge
from benchmarks.m3rec.evaluation import EvaluationSet, summarize_paired_gain
from m3rec_core.data.arrays import Floats, compute_offsets
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.models.m3rec import load_m3rec_model
from m3rec_jobs.models.purchases.storage import load_purchase_models
from m3rec_jobs.ranking.recommenders import create_shard_reader
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.steps import features, groups, ingest, sequences, train_m3rec, train_purchases
from m3rec_schemas.game import GameConfig, load_game

TRAINING_STEPS = {"m3rec": train_m3rec, "purchases": train_purchases}


def main(arguments: list[str]) -> dict:
    """Run the comparison that the command-line `arguments` describe, and return its figures."""
    parser = argparse.ArgumentParser("python -m benchmarks nightly", description=__doc__)
    parser.add_argument("--case", default="retail-shop", choices=import_judge().CASES)
    parser.add_argument("--nights", type=int, default=14, help="the number of warm-started runs")
    options = parser.parse_args(arguments)
    case = import_judge().CASES[options.case]
    with tempfile.TemporaryDirectory() as directory:
        game = load_game(import_judge().write_game(case, case.split()[0], Path(directory)))
        last_date = date.fromisoformat(case.cut)
        warm_run, warm_seconds = _train_warm_started_runs(game, last_date, options.nights)
        fresh_run = RunContext(game, last_date, "fresh")
        fresh_seconds = _train_models(fresh_run)
        warm_ndcg = _evaluate_models(warm_run, case)
        fresh_ndcg = _evaluate_models(fresh_run, case)
    return {
        "warm_vs_fresh": round(sum(warm_seconds.values()) / sum(fresh_seconds.values()), 3),
        "seconds": {
            step: {"warm": round(warm_seconds[step], 2), "fresh": round(fresh_seconds[step], 2)}
            for step in TRAINING_STEPS
        },
        "warm_accuracy": {
            model: summarize_paired_gain(warm_ndcg[model], fresh_ndcg[model]) for model in warm_ndcg
        },
    }


def _train_warm_started_runs(
    game: GameConfig, last_date: date, run_count: int
) -> tuple[RunContext, dict[str, float]]:
    """Train one untimed run from scratch, then `run_count` daily runs that end on `last_date`.

    Return the last run, and the mean seconds of each training step in the warm-started runs.
    """
    context = RunContext(game, last_date - timedelta(run_count), "warm")
    _train_models(context)
    timings = []
    for _ in range(run_count):
        run_date = context.run_date + timedelta(1)
        context = RunContext(game, run_date, "warm", parent=context, previous=context)
        timings.append(_train_models(context))
    mean_seconds = {
        step: float(np.mean([timing[step] for timing in timings])) for step in TRAINING_STEPS
    }
    return context, mean_seconds


def _train_models(context: RunContext) -> dict[str, float]:
    """Execute the run `context` up to its models, and return the seconds of each training step."""
    context.directory.mkdir(parents=True)
    ingest.ingest_logs(context)
    for step in (sequences, features, groups):
        step.run(context)
    seconds = {}
    for name, step in TRAINING_STEPS.items():
        start_time = time.perf_counter()
        step.run(context)
        seconds[name] = time.perf_counter() - start_time
    return seconds


def _evaluate_models(context: RunContext, case: Any) -> dict[str, Floats]:
    """Return the NDCG@10 of each player that `case` judges, by model of the run `context`."""
    evaluation_set = _build_evaluation_set(context, case)
    players = evaluation_set.players
    scores = {"m3rec": load_m3rec_model(context, context.run_day).score_players(players, case.task)}
    for name, model in load_purchase_models(context, context.run_day).items():
        scores[name] = model.score_players(players)
    return {name: evaluation_set.evaluate_scores(values) for name, values in scores.items()}


def _build_evaluation_set(context: RunContext, case: Any) -> EvaluationSet:
    """Express the judge's labels for `case` in the vocabularies of the run `context`."""
    task = context.game.tasks[case.task]
    vocabularies = load_vocabularies(context)
    target_vocabulary = vocabularies[task.predicts]
    target_count = len(target_vocabulary)
    label_ids = case.truth()

    known_players = Players.concat(list(create_shard_reader(context)))
    player_rows = np.full(len(vocabularies["player"]), -1)
    player_rows[known_players.player] = np.arange(len(known_players))
    judged_players = vocabularies["player"].find_indices(list(label_ids))
    players = known_players.take_rows(player_rows[judged_players])

    if task.repeats:
        excluded = csr_array((len(players), target_count))
    else:
        excluded = players.tasks[case.task].to_csr(target_count)
    return EvaluationSet(
        players=players,
        labels=_build_label_matrix(list(label_ids.values()), target_vocabulary),
        candidate_filter=CandidateFilter.from_exclusions(excluded),
    )


def _build_label_matrix(baskets: list[set[str]], vocabulary: Vocabulary) -> csr_array:
    """Return a row per basket. An id that `vocabulary` lacks gets an extra column, so is a miss."""
    targets = vocabulary.find_indices([target_id for basket in baskets for target_id in basket])
    targets = np.where(targets < 0, len(vocabulary) + np.arange(len(targets)), targets)
    offsets = compute_offsets(np.array([len(basket) for basket in baskets]))
    shape = (len(baskets), len(vocabulary) + len(targets))
    return csr_array((np.ones(len(targets)), targets, offsets), shape)
