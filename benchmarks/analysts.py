"""The simulator's speed, a one-player lookup, and the coverage of the experiments' intervals."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import duckdb
import numpy as np
import pyarrow.parquet as pq
from upath import UPath

from m3rec_core.experiments.assignment import assign_arms
from m3rec_core.experiments.statistics import OUTCOME_METRICS, ArmTotals, iter_arm_results
from m3rec_jobs.experiments.outcomes import iter_player_outcomes
from m3rec_jobs.orchestration.experiments import compute_current_results
from m3rec_jobs.orchestration.parent_selection import create_run_metadata
from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.query.records import to_records
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.simulator import Scenario, simulate
from m3rec_jobs.steps.ingest import ingest_logs
from m3rec_jobs.steps.publish import ROWS_PER_FILE, publish_files
from m3rec_jobs.storage.warehouse import ROW_GROUP_ROWS
from m3rec_schemas.contract import Contract
from m3rec_schemas.game import load_game
from m3rec_schemas.tables.published import PUBLISHED
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS

M3REC_EXECUTABLE = str(Path(sys.executable).with_name("m3rec"))
EXPERIMENT_NAME = "shelf"
"""The experiment that the simulator's game file declares."""
EXPERIMENT_DAYS = 14
PLANTED_LIFT = 0.2
ROWS_PER_PLAYER = 50
"""Five recommendation lists of ten entries."""
LOOKUP_REPEAT_COUNT = 5

# Prints the peak resident memory in kB.
_SIMULATE_SCRIPT = """
import sys
from pathlib import Path
from m3rec_jobs.simulator import Scenario, simulate
simulate(Path(sys.argv[1]), Scenario(int(sys.argv[2]), days=60))
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
# Runs the lookup without m3rec, and without checking which run is live.
_DIRECT_LOOKUP_SCRIPT = """
import sys, duckdb, deltalake
player_recommendations_latest = deltalake.DeltaTable(sys.argv[1]).to_pyarrow_dataset()
print(*duckdb.sql(sys.argv[2]).fetchall(), sep="\\n")
"""


@dataclass(frozen=True)
class _TimedOutput:
    wall_seconds: float
    stdout: str


def main(arguments: list[str]) -> dict:
    """Run the benchmarks that the command-line `arguments` select, and return their results."""
    benchmarks = {
        "simulator": measure_simulator,
        "query": measure_lookup,
        "experiments": measure_experiments,
    }
    parser = argparse.ArgumentParser("python -m benchmarks analysts", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=benchmarks)
    parser.add_argument(
        "--players", type=int, default=1_000_000, help="the player count; experiments use 1%% of it"
    )
    options = parser.parse_args(arguments)
    results = {}
    for name in options.only:
        with tempfile.TemporaryDirectory() as directory:
            results[name] = benchmarks[name](Path(directory), options.players)
    return results


def measure_simulator(directory: Path, player_count: int) -> dict:
    """Return the time and peak memory to simulate 60 days of `player_count` in `directory`."""
    output = _time_command(sys.executable, "-c", _SIMULATE_SCRIPT, directory, player_count)
    return {
        "events": sum(pq.read_metadata(file).num_rows for file in directory.rglob("*.parquet")),
        "seconds": output.wall_seconds,
        "peak_gb": int(output.stdout) / 2**20,
    }


def measure_lookup(directory: Path, player_count: int) -> dict:
    """Return the median time to look up one of `player_count` players in a new process."""
    context = _publish_synthetic_lists(directory, player_count)
    sql = f"FROM player_recommendations_latest WHERE player_id = 'p{player_count // 2:09}'"
    table_directory = PublishedTable(context.warehouse, PLAYER_RECOMMENDATIONS).directory
    commands: dict[str, list[object]] = {
        "query": [M3REC_EXECUTABLE, "query", directory / "game.yaml", sql],
        "imports": [sys.executable, "-c", "import duckdb, deltalake"],
        "by_hand": [sys.executable, "-c", _DIRECT_LOOKUP_SCRIPT, table_directory, sql],
    }
    repeats = [
        {name: _time_command(*command) for name, command in commands.items()}
        for _ in range(LOOKUP_REPEAT_COUNT)
    ]
    for name in ("query", "by_hand"):
        row_count = repeats[0][name].stdout.count("ranker")
        assert row_count == ROWS_PER_PLAYER, f"{name}: {row_count} rows, expected {ROWS_PER_PLAYER}"
    seconds = {name: median(repeat[name].wall_seconds for repeat in repeats) for name in commands}
    return {
        "seconds": seconds,
        "query_vs_imports": seconds["query"] / seconds["imports"],
        "query_vs_by_hand": seconds["query"] / seconds["by_hand"],
    }


def measure_experiments(directory: Path, player_count: int) -> dict:
    """Return the intervals' coverage with and without an effect, on 1% of `player_count`."""
    return {
        "aa_coverage": measure_aa_coverage(directory / "aa", player_count // 100, salt_count=1000),
        **measure_planted_lift(directory, player_count // 100, game_count=20),
    }


def measure_aa_coverage(directory: Path, player_count: int, salt_count: int) -> dict[str, float]:
    """Return, for each metric, the share of `salt_count` A/A splits whose lift interval contains 0.

    All splits use one simulated game of `player_count` players, without a treatment effect.
    """
    game_file = simulate(directory, Scenario(player_count, EXPERIMENT_DAYS, lift=0))
    context = _create_run_context(game_file)
    ingest_logs(context)
    batches = list(iter_player_outcomes(context, EXPERIMENT_NAME))
    player_ids = [player_id for batch_ids, _ in batches for player_id in batch_ids.to_pylist()]
    outcomes = np.concatenate([batch_outcomes for _, batch_outcomes in batches])
    covered_counts = dict.fromkeys(OUTCOME_METRICS, 0)
    for salt in range(salt_count):
        arm_indices = assign_arms(player_ids, str(salt), weights=[1, 1])
        totals = ArmTotals.from_outcomes(arm_indices, outcomes, arm_count=2)
        for result in iter_arm_results(totals, reference_arm_index=0):
            if _is_in_interval(0, result.lift_lower_bound, result.lift_upper_bound):
                covered_counts[result.metric] += 1
    return {metric: count / salt_count for metric, count in covered_counts.items()}


def measure_planted_lift(directory: Path, player_count: int, game_count: int) -> dict:
    """Return the mean CTR lift of `game_count` games, and how often it covers PLANTED_LIFT."""
    ctr_results = []
    for seed in range(game_count):
        scenario = Scenario(player_count, EXPERIMENT_DAYS, seed, lift=PLANTED_LIFT)
        game = load_game(simulate(directory / str(seed), scenario))
        results = to_records(compute_current_results(game, EXPERIMENT_NAME))
        ctr_results += [row for row in results if row.metric == "CTR" and not row.control]
    covered_count = sum(
        _is_in_interval(PLANTED_LIFT, row.lift_low, row.lift_high) for row in ctr_results
    )
    return {
        "planted_lift": PLANTED_LIFT,
        "mean_lift": sum(row.lift for row in ctr_results) / game_count,
        "covered": covered_count / game_count,
    }


def _is_in_interval(value: float, lower_bound: float | None, upper_bound: float | None) -> bool:
    return (
        lower_bound is not None and upper_bound is not None and lower_bound <= value <= upper_bound
    )


def _create_run_context(game_file: Path) -> RunContext:
    context = RunContext(load_game(game_file), Scenario.last_day, "benchmark")
    context.directory.mkdir(parents=True)
    return context


def _publish_synthetic_lists(directory: Path, player_count: int) -> RunContext:
    """Publish lists for `player_count` players, in the file layout of the publish step."""
    context = _create_run_context(simulate(directory, Scenario(players=1, days=1)))
    create_run_metadata(context.game, context.run_date, fresh=True, retrain=True).save_to_run(
        context
    )
    files_by_table: dict[Contract, list[UPath]] = {contract: [] for contract in PUBLISHED}
    files_by_table[PLAYER_RECOMMENDATIONS] = list(_write_list_files(context, player_count))
    publish_files(context, files_by_table)
    return context


def _write_list_files(context: RunContext, player_count: int) -> Iterator[UPath]:
    row_count = player_count * ROWS_PER_PLAYER
    for file_index in range(math.ceil(row_count / ROWS_PER_FILE)):
        file = context.directory / f"{file_index}.parquet"
        start_row = file_index * ROWS_PER_FILE
        end_row = min(start_row + ROWS_PER_FILE, row_count)
        duckdb.sql(f"""
            SELECT DATE '{context.run_date}' AS run_date, 'benchmark' AS run_id,
                'task' || n // 10 % 5 AS task, printf('p%09d', n // {ROWS_PER_PLAYER}) AS player_id,
                (n % 10 + 1)::INT AS rank, 'i' || hash(n) % 20000 AS target_id,
                hash(n) / 2e19 AS score, 'ranker' AS model, 'similar' AS reason, NULL::TEXT AS arm
            FROM range({start_row}, {end_row}) AS row_indices(n)
        """).to_parquet(str(file), row_group_size=ROW_GROUP_ROWS)
        yield file


def _time_command(*command: object) -> _TimedOutput:
    start_time = time.perf_counter()
    stdout = subprocess.check_output(list(map(str, command)), text=True)
    return _TimedOutput(wall_seconds=time.perf_counter() - start_time, stdout=stdout)
