"""Time a first ingest against a plain Spark read, and one added day against the history's length.

Each measurement runs in a new process, as the ingest step of a scheduled run does.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.ingest.json_logs import write_json_logs
from m3rec_jobs.event_store.store import MANIFEST_FILE_NAME
from m3rec_jobs.event_store.views import read_log_files_table
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import load_game

LONG_HISTORY_DAYS = 300
SHORT_HISTORY_DAYS = 30


@dataclass(frozen=True)
class ScriptTiming:
    """The wall-clock time of one script."""

    total_seconds: float
    work_seconds: float
    """The time without starting Python, its imports, or the baseline's JVM."""


def main(arguments: list[str]) -> dict:
    """Run the benchmark with the command-line `arguments`, and return its figures."""
    parser = argparse.ArgumentParser("python -m benchmarks ingest", description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        game_file, log_paths = write_json_logs(directory, options.events, LONG_HISTORY_DAYS + 1)
        *history_paths, added_path = log_paths
        last_history_date = history_paths[-1].stem
        long_game_file = _copy_game(game_file, history_paths[-LONG_HISTORY_DAYS:], directory)
        short_game_file = _copy_game(game_file, history_paths[-SHORT_HISTORY_DAYS:], directory)

        baseline, first_ingest = _time_first_ingest(
            long_game_file, last_history_date, directory / "baseline_output", options.repeats
        )
        log_files = read_log_files_table(Warehouse.from_game(load_game(long_game_file)))
        _time_script("ingest_step.py", short_game_file, last_history_date)  # fills its store
        long_timings = []
        short_timings = []
        for _ in range(options.repeats):
            long_timings.append(_time_added_day(long_game_file, added_path))
            short_timings.append(_time_added_day(short_game_file, added_path))
    added_to_long = _compute_median(long_timings)
    added_to_short = _compute_median(short_timings)
    return {
        "rows": sum(log_files["rows_read"].to_pylist()),
        "duplicates": sum(log_files["duplicates"].to_pylist()),
        "quarantined": sum(log_files["quarantined"].to_pylist()),
        "bare_spark_s": round(baseline.total_seconds, 1),
        "first_ingest_s": round(first_ingest.total_seconds, 1),
        "vs_bare_spark": round(first_ingest.total_seconds / baseline.total_seconds, 2),
        "vs_started_spark": round(first_ingest.work_seconds / baseline.work_seconds, 2),
        f"add_to_{SHORT_HISTORY_DAYS}_s": round(added_to_short.total_seconds, 2),
        f"add_to_{LONG_HISTORY_DAYS}_s": round(added_to_long.total_seconds, 2),
        "growth": round(added_to_long.total_seconds / added_to_short.total_seconds, 2),
        "growth_without_imports": round(
            added_to_long.work_seconds / added_to_short.work_seconds, 2
        ),
    }


def _copy_game(game_file: Path, log_paths: list[Path], parent_directory: Path) -> Path:
    """Return a copy of `game_file` under `parent_directory`, whose logs link to `log_paths`."""
    directory = parent_directory / f"{len(log_paths)}_days"
    (directory / "logs").mkdir(parents=True)
    for path in log_paths:
        (directory / "logs" / path.name).symlink_to(path)
    shutil.copy(game_file.with_name("items.csv"), directory)
    return Path(shutil.copy(game_file, directory))


def _time_first_ingest(
    game_file: Path, run_date: str, output_directory: Path, repeat_count: int
) -> tuple[ScriptTiming, ScriptTiming]:
    """Return the median timings of the Spark baseline and of an ingest into an empty warehouse."""
    logs_directory = game_file.parent / "logs"
    baseline_timings = []
    ingest_timings = []
    for _ in range(repeat_count):
        baseline_timings.append(_time_script("spark_baseline.py", logs_directory, output_directory))
        shutil.rmtree(game_file.parent / "warehouse", ignore_errors=True)
        ingest_timings.append(_time_script("ingest_step.py", game_file, run_date))
    return _compute_median(baseline_timings), _compute_median(ingest_timings)


def _time_added_day(game_file: Path, log_path: Path) -> ScriptTiming:
    """Time the ingest of `log_path`, then restore the game's logs and ingest manifest."""
    manifest_path = game_file.parent / "warehouse" / "events" / MANIFEST_FILE_NAME
    original_manifest = manifest_path.read_bytes()
    link_path = game_file.parent / "logs" / log_path.name
    link_path.symlink_to(log_path)
    timing = _time_script("ingest_step.py", game_file, log_path.stem)
    link_path.unlink()
    manifest_path.write_bytes(original_manifest)
    return timing


def _time_script(script_name: str, *arguments: os.PathLike | str) -> ScriptTiming:
    """Run a script of this package, which prints its `work_seconds`, in a new process."""
    command = [sys.executable, str(Path(__file__).with_name(script_name)), *arguments]
    start_time = time.perf_counter()
    process = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return ScriptTiming(
        total_seconds=time.perf_counter() - start_time, work_seconds=float(process.stdout)
    )


def _compute_median(timings: list[ScriptTiming]) -> ScriptTiming:
    return ScriptTiming(
        total_seconds=statistics.median(timing.total_seconds for timing in timings),
        work_seconds=statistics.median(timing.work_seconds for timing in timings),
    )
