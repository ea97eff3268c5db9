"""Benchmark the purchase models on real data: feature speed, forest speed and size, accuracy."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.environments import ROOT
from benchmarks.purchases.features import measure_feature_speed
from benchmarks.purchases.forest import compare_forests
from benchmarks.purchases.probabilities import measure_model_accuracy
from benchmarks.purchases.retail import prepare_retail_run
from m3rec_jobs.models.purchases.payers import cache_payers

DEFAULT_EVENTS_PATH = ROOT.parent / "shared" / "data" / "retail" / "events.parquet"


def main(arguments: list[str]) -> dict:
    """Run the benchmark with the command-line `arguments`, and return its results."""
    options = _parse_arguments(arguments)
    model_names = ("trees", "dnn") if options.dnn else ("trees",)
    with tempfile.TemporaryDirectory() as directory:
        context = prepare_retail_run(options.events, options.items, model_names, Path(directory))
        results = measure_model_accuracy(context)
        if not options.accuracy:
            with cache_payers(context):
                results |= measure_feature_speed(context)
                results |= compare_forests(context, options.trees)
    return results


def _parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks purchases", description=__doc__)
    parser.add_argument(
        "--events", type=Path, default=DEFAULT_EVENTS_PATH, help="UCI Online Retail, as events"
    )
    parser.add_argument("--items", type=int, default=100, help="number of best sellers to keep")
    parser.add_argument("--trees", type=int, default=40, help="trees in each compared forest")
    parser.add_argument("--dnn", action="store_true", help="also train the DNN")
    parser.add_argument("--accuracy", action="store_true", help="skip the speed comparisons")
    options = parser.parse_args(arguments)
    if not options.events.exists():
        parser.error(f"{options.events} does not exist; set --events to the events file")
    return options
