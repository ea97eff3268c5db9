"""Training speed in targets per second, each predicted from the actions before it.

The measured time includes building the batches.
"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.m3rec.actions import build_players, generate_actions
from benchmarks.m3rec.peers import load_movielens, measure_peer_speeds
from m3rec_core.m3rec.multi_task_dataset import MultiTaskDataset
from m3rec_core.m3rec.trainer import Trainer
from m3rec_core.m3rec.training import create_network
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TaskConfig

TASKS = {"watch": TaskConfig(events=("watch",), predicts="item", repeats=True)}
SHAPES = {
    "histories_of_5": {"history_length": 5, "item_count": 2_000},
    "histories_of_2000": {"history_length": 2_000, "item_count": 2_000},
    "100_items": {"history_length": 100, "item_count": 100},
    "100000_items": {"history_length": 100, "item_count": 100_000},
}
BATCH_SIZE = 2048
MAX_FULL_SOFTMAX_ITEMS = 10_000


def measure_m3rec_speed(
    actions: pd.DataFrame, seconds: float, batch_size: int = BATCH_SIZE
) -> float:
    """Train the paper's network on `actions` for `seconds`, and return the targets per second."""
    # As for the peers, no two actions share a time.
    actions = actions.sort_values("time", kind="stable").assign(time=range(len(actions)))
    negatives = 1024 if actions.target.nunique() > MAX_FULL_SOFTMAX_ITEMS else None
    config = M3RecConfig(paper=True, batch_size=batch_size, negatives=negatives)
    dataset = MultiTaskDataset(build_players({"watch": actions}, {}), TASKS, config)
    trainer = Trainer(create_network(dataset), dataset.variant, config.learning_rate)
    steps = dataset.iter_steps(None, [sys.maxsize], np.random.default_rng(0))
    trainer.train_step(next(steps))  # an untimed warm-up step
    start_time = time.perf_counter()
    target_count = 0
    while time.perf_counter() - start_time < seconds:
        batches = next(steps)
        trainer.train_step(batches)
        target_count += sum(len(weighted_batch.batch.labels) for weighted_batch in batches)
    return target_count / (time.perf_counter() - start_time)


def compare_movielens_speed(seconds: float) -> dict:
    """Train each model on MovieLens-100K for `seconds`. SASRec counts at its faster precision."""
    actions = load_movielens()
    (sasrec_speeds,) = measure_peer_speeds("sasrec", [actions], seconds)
    (srgnn_speeds,) = measure_peer_speeds("srgnn", [actions], seconds)
    speeds = {
        "m3rec": measure_m3rec_speed(actions, seconds),
        "m3rec_batch_128": measure_m3rec_speed(actions, seconds / 2, batch_size=128),
        **{f"sasrec_{precision}": speed for precision, speed in sasrec_speeds.items()},
        "srgnn": srgnn_speeds["fp32"],
    }
    return {
        "vs_sasrec": round(speeds["m3rec"] / max(sasrec_speeds.values()), 2),
        "vs_srgnn": round(speeds["m3rec"] / speeds["srgnn"], 1),
        "targets_per_second": {name: round(speed) for name, speed in speeds.items()},
    }


def compare_speed_by_shape(seconds: float) -> dict:
    """Train M3Rec and SASRec for half of `seconds` on synthetic actions of each of `SHAPES`."""
    action_tables = [generate_actions(**shape) for shape in SHAPES.values()]
    sasrec_speeds = measure_peer_speeds("sasrec", action_tables, seconds / 2)
    figures = {}
    for name, actions, speed_by_precision in zip(SHAPES, action_tables, sasrec_speeds, strict=True):
        m3rec_speed = measure_m3rec_speed(actions, seconds / 2)
        sasrec_speed = max(speed_by_precision.values())
        figures[name] = {
            "m3rec": round(m3rec_speed),
            "sasrec": round(sasrec_speed),
            "ratio": round(m3rec_speed / sasrec_speed, 2),
        }
    return {"shapes": figures}
