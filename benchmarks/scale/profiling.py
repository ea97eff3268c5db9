"""Execute `m3rec run` in a subprocess, and sample the memory of its process tree."""

import sys
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import psutil

from m3rec_jobs.runs.journal import list_started_runs, load_attempts
from m3rec_schemas.game import load_game

SAMPLE_INTERVAL_SECONDS = 0.5
LOOKBACK_SECONDS = 4 * SAMPLE_INTERVAL_SECONDS
"""A step's peak includes the samples just before it, because a short step may contain none."""


class MemorySample(NamedTuple):
    """The memory of a process tree at one time."""

    timestamp: float  # in seconds since the Unix epoch
    memory_gb: float


def profile_run(game_file: Path, run_date: date) -> dict:
    """Run `game_file` for `run_date`. Return `seconds` and `peak_gb`, in total and by step."""
    executable = Path(sys.executable).with_name("m3rec")
    start_time = time.time()
    command = [executable, "run", game_file, "--date", str(run_date)]
    process = psutil.Popen(command, stdout=sys.stderr)
    samples = []
    while process.poll() is None:
        samples.append(MemorySample(time.time(), _measure_memory_gb(process)))
        time.sleep(SAMPLE_INTERVAL_SECONDS)
    if process.returncode:
        sys.exit(f"`m3rec run` exited with status {process.returncode}")

    context, _ = list_started_runs(load_game(game_file))[0]
    step_results = {
        attempt.step: _summarize_interval(samples, attempt.started_at.timestamp(), attempt.seconds)
        for attempt in load_attempts(context)
        if attempt.seconds is not None
    }
    total_results = _summarize_interval(samples, start_time, time.time() - start_time)
    return total_results | {"steps": step_results}


def _summarize_interval(samples: list[MemorySample], start_time: float, seconds: float) -> dict:
    peak_gb = max(
        sample.memory_gb
        for sample in samples
        if start_time - LOOKBACK_SECONDS <= sample.timestamp <= start_time + seconds
    )
    return {"seconds": round(seconds, 1), "peak_gb": round(peak_gb, 2)}


def _measure_memory_gb(process: psutil.Process) -> float:
    """Return the proportional set size of the tree of `process`, which counts shared pages once."""
    total_bytes = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total_bytes += member.memory_full_info().pss
    return total_bytes / 1e9
