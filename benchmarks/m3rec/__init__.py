"""Compare M3Rec with RecTools' SASRec and RecBole's SRGNN, and run the paper's ablation."""

import argparse

SECTIONS = ("speed", "shapes", "race", "ablation")


def main(arguments: list[str]) -> dict:
    """Run the sections that the command-line `arguments` select, and return their figures."""
    parser = argparse.ArgumentParser("python -m benchmarks m3rec", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run"
    )
    parser.add_argument(
        "--seconds", type=float, default=10, help="the duration of each speed measurement"
    )
    parser.add_argument(
        "--race-seconds", type=float, default=200, help="the training time of SR-GNN in `race`"
    )
    options = parser.parse_args(arguments)

    from benchmarks.m3rec import accuracy, speed

    measurements = {
        "speed": lambda: speed.compare_movielens_speed(options.seconds),
        "shapes": lambda: speed.compare_speed_by_shape(options.seconds),
        "race": lambda: accuracy.measure_time_to_accuracy(options.race_seconds),
        "ablation": accuracy.run_ablation,
    }
    figures: dict = {}
    for section in options.only:
        figures |= measurements[section]()
    return figures
