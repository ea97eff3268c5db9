"""M3Rec's accuracy on the travel data's badges, by training time and by auxiliary task."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.environments import import_judge
from benchmarks.m3rec.cases import load_case_players, parse_day
from benchmarks.m3rec.evaluation import EvaluationSet, summarize_paired_gain
from benchmarks.m3rec.peers import generate_peer_lists
from m3rec_core.data.arrays import Floats
from m3rec_core.m3rec.training import fine_tune_model, train_model
from m3rec_core.players import Players
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TaskConfig

CASE_NAME = "travel-badge"
MAIN_TASK = "badge"
STEP_BUDGETS = (8, 16, 32, 64, 128, 256, 512, 1024)
ABLATION_CUTOFF_COUNT = 3

type TrainingCurve = list[tuple[float, float]]
"""Pairs of training seconds and mean NDCG@10."""


def measure_time_to_accuracy(srgnn_seconds: float) -> dict:
    """Compare the time that each model needs to reach SR-GNN's best NDCG@10 in `srgnn_seconds`.

    Both models read only the main task.
    """
    case = import_judge().CASES[CASE_NAME]
    all_players, tasks = load_case_players(case, [MAIN_TASK])
    cutoff_day = parse_day(case.cut)
    evaluation_set = EvaluationSet.from_players(
        all_players, MAIN_TASK, tasks[MAIN_TASK], cutoff_day, case.horizon_days
    )
    players = all_players.select_known_at(evaluation_set.players.cutoff_day)

    srgnn_curve = _measure_srgnn_curve(players, evaluation_set, srgnn_seconds)
    best_srgnn_seconds, best_srgnn_ndcg = max(srgnn_curve, key=lambda point: point[1])
    m3rec_curve = _measure_m3rec_curve(players, tasks, evaluation_set, best_srgnn_ndcg)
    m3rec_seconds, m3rec_ndcg = m3rec_curve[-1]

    time_ratio = None
    if m3rec_ndcg >= best_srgnn_ndcg:
        time_ratio = round(m3rec_seconds / best_srgnn_seconds, 4)
    return {
        "time_to_srgnn_accuracy": time_ratio,
        "seconds_and_ndcg": {
            "srgnn": np.round(srgnn_curve, 4).tolist(),
            "m3rec": np.round(m3rec_curve, 4).tolist(),
        },
    }


def run_ablation() -> dict:
    """Measure the gain from each auxiliary task, as in the paper's section 4.3.

    The judge's label window is pooled with those before it, which narrows the intervals.
    """
    case = import_judge().CASES[CASE_NAME]
    all_players, tasks = load_case_players(case, list(case.tasks))
    cutoff_days = parse_day(case.cut) - case.horizon_days * np.arange(ABLATION_CUTOFF_COUNT)[::-1]

    def evaluate_tasks(task_names: list[str], auxiliary_weight: float = 1) -> Floats:
        return _backtest_main_task(
            _select_tasks(all_players, task_names),
            tasks={name: tasks[name] for name in task_names},
            config=M3RecConfig(task_weights=dict.fromkeys(task_names[1:], auxiliary_weight)),
            cutoff_days=cutoff_days.tolist(),
            label_window_days=case.horizon_days,
        )

    ndcg = {"alone": evaluate_tasks([MAIN_TASK])}
    for name in tasks:
        if name != MAIN_TASK:
            ndcg[f"with_{name}"] = evaluate_tasks([MAIN_TASK, name])
    ndcg["with_all"] = evaluate_tasks(list(tasks))
    ndcg["all_read_but_not_trained"] = evaluate_tasks(list(tasks), auxiliary_weight=0)
    gains = {name: summarize_paired_gain(values, ndcg["alone"]) for name, values in ndcg.items()}
    return {"ablation": gains}


def _measure_srgnn_curve(
    players: Players, evaluation_set: EvaluationSet, seconds: float
) -> TrainingCurve:
    """Train SR-GNN on `players` for `seconds`, and evaluate it after each epoch."""
    sequences = players.tasks[MAIN_TASK]
    actions = pd.DataFrame(
        {
            "player": players.player[sequences.row],
            "target": sequences.target,
            "time": sequences.time,
        }
    )
    evaluated_players = evaluation_set.players.player
    curve = []
    for elapsed_seconds, lists in generate_peer_lists(
        "srgnn", actions, evaluated_players, False, seconds
    ):
        top_targets = np.array([lists[str(player)] for player in evaluated_players], int)
        curve.append((elapsed_seconds, float(evaluation_set.evaluate_lists(top_targets).mean())))
    return curve


def _measure_m3rec_curve(
    players: Players, tasks: dict[str, TaskConfig], evaluation_set: EvaluationSet, goal_ndcg: float
) -> TrainingCurve:
    """Train from scratch with each of `STEP_BUDGETS` in turn, until one reaches `goal_ndcg`."""
    train_model(players, tasks, M3RecConfig(steps=1), seed=0)  # loads the compiled numba loops
    curve = []
    for step_budget in STEP_BUDGETS:
        start_time = time.perf_counter()
        model = train_model(players, tasks, M3RecConfig(steps=step_budget), seed=0)
        elapsed_seconds = time.perf_counter() - start_time
        scores = model.score_players(evaluation_set.players, MAIN_TASK)
        ndcg = float(evaluation_set.evaluate_scores(scores).mean())
        curve.append((elapsed_seconds, ndcg))
        if ndcg >= goal_ndcg:
            break
    return curve


def _select_tasks(players: Players, task_names: list[str]) -> Players:
    return replace(
        players,
        tasks={name: players.tasks[name] for name in task_names},
        received={
            name: sequences for name, sequences in players.received.items() if name in task_names
        },
    )


def _backtest_main_task(
    players: Players,
    tasks: dict[str, TaskConfig],
    config: M3RecConfig,
    cutoff_days: list[int],
    label_window_days: int,
) -> Floats:
    """Return the NDCG@10 of every evaluated player at each of the ascending `cutoff_days`."""
    model = train_model(players.select_known_at(cutoff_days[0]), tasks, config, seed=0)
    ndcg = []
    for cutoff_day in cutoff_days:
        model = fine_tune_model(model, players.select_known_at(cutoff_day), seed=0)
        evaluation_set = EvaluationSet.from_players(
            players, MAIN_TASK, tasks[MAIN_TASK], cutoff_day, label_window_days
        )
        scores = model.score_players(evaluation_set.players, MAIN_TASK)
        ndcg.append(evaluation_set.evaluate_scores(scores))
    return np.concatenate(ndcg)
