"""Measure NDCG@10 on real data: of the published lists, of each model alone, and of the peers."""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from benchmarks.accuracy.ablation import measure_model_contributions
from benchmarks.accuracy.peers import evaluate_peers
from benchmarks.environments import import_judge
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import list_started_runs
from m3rec_schemas.game import load_game


@dataclass(frozen=True)
class CaseRun:
    """A finished `m3rec run` on the training events of a case."""

    context: RunContext
    duration_seconds: int


def main(arguments: list[str]) -> dict:
    """Return the results by case name, and the mean ratio to the best peer if both sides ran."""
    options = _parse_arguments(arguments)
    results: dict[str, dict] = {}
    runs_by_game: dict[str, CaseRun] = {}
    with TemporaryDirectory() as scratch_directory:
        for name in options.cases:
            case = import_judge().CASES[name]
            result: dict = {}
            if options.only != "peers":
                game_key = repr(replace(case, task=""))  # Cases that differ in task share a run.
                if game_key not in runs_by_game:
                    runs_by_game[game_key] = _run_case(case, Path(scratch_directory) / name)
                result |= _evaluate_run(case, runs_by_game[game_key])
            if options.only != "ours":
                result["peers"] = evaluate_peers(case, options.seconds)
            if not options.only:
                result["vs_best_peer"] = round(result["ndcg@10"] / max(result["peers"].values()), 3)
            results[name] = result
            print(name, json.dumps(result), file=sys.stderr, flush=True)
    if options.only:
        return results
    mean_ratio = geometric_mean(result["vs_best_peer"] for result in results.values())
    return results | {"vs_best_peer": round(mean_ratio, 3)}


def _parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks accuracy", description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(import_judge().CASES))
    parser.add_argument("--only", choices=["ours", "peers"], help="run only m3rec, or only peers")
    parser.add_argument("--seconds", type=float, default=75, help="training time per neural peer")
    return parser.parse_args(arguments)


def _run_case(case, directory: Path) -> CaseRun:
    training_events, _ = case.split()
    game_file = import_judge().write_game(case, training_events, directory)
    executable = Path(sys.executable).with_name("m3rec")
    command = [executable, "run", game_file, "--date", case.cut]
    start_time = time.monotonic()
    subprocess.run(command, check=True, stdout=sys.stderr)
    context, _ = list_started_runs(load_game(game_file))[0]
    return CaseRun(context, round(time.monotonic() - start_time))


def _evaluate_run(case, case_run: CaseRun) -> dict:
    judge = import_judge()
    game_directory = Path(case_run.context.game.warehouse).parent
    rows = judge.published(game_directory, "player_recommendations")
    rows = rows[rows.task == case.task].sort_values("rank")
    lists = rows.groupby("player_id").target_id.agg(list).to_dict()
    training_events, _ = case.split()
    return judge.score(lists, case.truth()) | {
        "published": rows.model.mode()[0],
        "seconds": case_run.duration_seconds,
        "faults": judge.faults(case, training_events, rows),
        **measure_model_contributions(case_run.context, case),
    }
