"""Measure the time and peak memory of full runs, by step, on simulated games of several sizes."""

import argparse
import json
import sys
from dataclasses import replace
from itertools import pairwise
from math import log10
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.dataset

from benchmarks.scale.profiling import profile_run
from benchmarks.scale.skew import add_skewed_events
from m3rec_jobs.simulator import Scenario, simulate

DAY_COUNT = 60
LONG_HISTORY_DAY_COUNT = 5 * 365


def main(arguments: list[str]) -> dict:
    """Run the benchmark with the command-line `arguments`, and return its results."""
    parser = argparse.ArgumentParser("python -m benchmarks scale", description=__doc__)
    parser.add_argument("--players", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument(
        "--strain",
        action="store_true",
        help="also measure the smallest size with skewed data, and with five years of logs",
    )
    options = parser.parse_args(arguments)

    player_counts = sorted(options.players)
    runs = {count: measure_scenario(Scenario(count, DAY_COUNT)) for count in player_counts}
    results: dict = {"nights": runs, "peak_gb": runs[player_counts[-1]]["peak_gb"]}
    if len(player_counts) > 1:
        results["time_growth"] = round(compute_time_growth(runs, player_counts), 2)
    if options.strain:
        smallest = Scenario(player_counts[0], DAY_COUNT)
        results["extremes"] = measure_scenario(smallest, is_skewed=True)
        results["five_years"] = measure_scenario(replace(smallest, days=LONG_HISTORY_DAY_COUNT))
    return results


def measure_scenario(scenario: Scenario, is_skewed: bool = False) -> dict:
    """Simulate `scenario`, and return its event count with the profile of its first run."""
    with TemporaryDirectory() as directory:
        game_file = simulate(Path(directory), scenario)
        log_directory = Path(directory) / "logs"
        if is_skewed:
            add_skewed_events(log_directory)
        event_count = pyarrow.dataset.dataset(log_directory).count_rows()
        results = {"events": event_count} | profile_run(game_file, scenario.last_day)
    print(scenario, json.dumps(results), file=sys.stderr, flush=True)
    return results


def compute_time_growth(runs: dict[int, dict], player_counts: list[int]) -> float:
    """Return the largest factor in run time per tenfold step in the sorted `player_counts`."""
    return max(
        (runs[larger]["seconds"] / runs[smaller]["seconds"]) ** (1 / log10(larger / smaller))
        for smaller, larger in pairwise(player_counts)
    )
