"""Run the benchmark that the first argument names, and print its results as one JSON object.

A benchmark is a module or package in this directory with a function `main(arguments) -> dict`.
"""

import json
import sys
from importlib import import_module

BENCHMARK_NAMES = (
    "accuracy",
    "analysts",
    "ingest",
    "m3rec",
    "nightly",
    "purchases",
    "scale",
    "scoring",
)


def main(arguments: list[str]) -> None:
    """Run the benchmark `arguments[0]` with the remaining `arguments`."""
    if not arguments or arguments[0] not in BENCHMARK_NAMES:
        sys.exit(f"usage: python -m benchmarks {{{','.join(BENCHMARK_NAMES)}}} [--help]")
    benchmark = import_module(f"benchmarks.{arguments[0]}")
    print(json.dumps(benchmark.main(arguments[1:])))


if __name__ == "__main__":
    main(sys.argv[1:])
