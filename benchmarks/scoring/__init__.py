"""Measure lists per second, including I/O, against Spark MLlib's ALS at rank 128."""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from m3rec_jobs.orchestration.runner import STEPS_AFTER_INGEST, run_step, start_run
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.simulator import Scenario, simulate
from m3rec_jobs.steps import score
from m3rec_schemas.config.rules import PublishConfig
from m3rec_schemas.game import load_game
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS

REPETITION_COUNT = 2
"""Each side reports its fastest repetition, which excludes warm-up time."""


def main(arguments: list[str]) -> dict:
    """Return the throughput of M3Rec alone, of the ranker and of ALS, and their ratios."""
    parser = argparse.ArgumentParser("python -m benchmarks scoring", description=__doc__)
    parser.add_argument("--players", type=int, default=100_000)
    parser.add_argument("--items", type=int, default=2_500)
    options = parser.parse_args(arguments)
    scenario = Scenario(players=options.players, days=40, items=options.items)
    with TemporaryDirectory() as directory:
        context = run_steps_before_score(Path(directory), scenario)
        throughput = {model: measure_throughput(context, model) for model in ("m3rec", "ranker")}
        context.spark.stop()
        throughput["als"] = measure_als_throughput(Path(directory))
    return {
        "lists_a_second": {model: round(rate) for model, rate in throughput.items()},
        "m3rec_vs_als": round(throughput["m3rec"] / throughput["als"], 2),
        "ranked_vs_als": round(throughput["ranker"] / throughput["als"], 2),
    }


def run_steps_before_score(directory: Path, scenario: Scenario) -> RunContext:
    """Simulate `scenario` in `directory`, and run the steps that precede `score`.

    The game has one task, like ALS. Training is short, because it does not affect scoring time.
    """
    game = load_game(simulate(directory, scenario))
    overrides = {
        "tasks": {"download": game.tasks["download"]},
        "purchases": None,
        "m3rec": game.m3rec.model_copy(update={"steps": 200}),
    }
    context = start_run(game.model_copy(update=overrides), scenario.last_day)
    for step in STEPS_AFTER_INGEST:
        if step.name == "score":
            break
        run_step(context, step)
    return context


def measure_throughput(context: RunContext, model: str) -> float:
    """Return the player lists per second of the `score` step when it publishes `model`.

    The time includes fitting the signals, and building the group and default lists.
    """
    game = context.game.model_copy(update={"publish": PublishConfig(model=model)})
    durations_seconds = []
    for _ in range(REPETITION_COUNT):
        start_time = time.perf_counter()
        score.run(replace(context, game=game))
        durations_seconds.append(time.perf_counter() - start_time)
    rows = context.read_table(PLAYER_RECOMMENDATIONS)
    assert model in rows["model"].unique().to_pylist()
    return len(rows["player_id"].unique()) / min(durations_seconds)


def measure_als_throughput(directory: Path) -> float:
    """Return the lists per second of MLlib's ALS for the simulated logs in `directory`."""
    script = Path(__file__).with_name("als.py")
    output = subprocess.check_output([sys.executable, script, directory, str(REPETITION_COUNT)])
    return float(output.splitlines()[-1])
