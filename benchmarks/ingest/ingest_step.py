"""Run the ingest step of one run, including its checks.

Usage: python ingest_step.py GAME_FILE RUN_DATE. It prints the step's seconds.
"""

import sys
import time
from datetime import date

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.steps import ingest
from m3rec_schemas.game import load_game

if __name__ == "__main__":
    game_file, run_date = sys.argv[1:]
    start_time = time.perf_counter()
    ingest.run(RunContext(load_game(game_file), date.fromisoformat(run_date), "benchmark"))
    print(time.perf_counter() - start_time)
