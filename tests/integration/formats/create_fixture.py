"""Archive a small warehouse of the installed release, with the query results that it gives.

Run `python -m tests.integration.formats.create_fixture` once for each new format version. The
script uses only documented interfaces, so it also runs against an earlier release.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from m3rec_jobs.query import query
from m3rec_jobs.simulator import Scenario, simulate

GAME_FILE = """\
game: cube
logs: logs
catalog: items.csv
warehouse: warehouse
tasks:
  play: {events: [play], predicts: item, repeats: true}
  buy: {events: [purchase], predicts: item, repeats: true}
purchases: {task: buy, models: [trees, dnn], batches: 2, batch_trees: 2, dnn_units: 4}
m3rec: {dimensions: 4, steps: 20}
groups: {count: 3}
top_k: 3
retention: {event_days: 8}
checks: {accept: [2024-03-28, 2024-03-29, 2024-03-30, 2024-03-31]}
"""
EXTRA_LOG_FILES = {
    # One duplicate event_id and one row for the quarantine.
    "extra.csv": """\
ts,player_id,event,item_id,event_id
2024-03-26T10:00:00Z,p1,play,i1,e1
2024-03-26T10:00:00Z,p1,play,i1,e1
never,p2,play,i2,e2
""",
    "rejected.csv": "a,b\n1,2\n",
}
TABLE_NAMES = (
    "player_recommendations",
    "group_recommendations",
    "default_recommendations",
    "player_groups",
    "group_profiles",
    "purchase_probabilities",
    "metrics",
    "runs",
    "catalog",
    "log_files",
    "quarantine",
)


def run_command(command, game_file, *arguments):
    executable = Path(sys.executable).with_name("m3rec")
    subprocess.run([executable, command, game_file, *arguments], check=True)


def build_warehouse(directory):
    """Run three dates, with an erasure, a deleted log file and a rollback. Return the game file."""
    game_file = simulate(directory, Scenario(players=150, days=10, items=60))
    game_file.write_text(GAME_FILE)
    for name, content in EXTRA_LOG_FILES.items():
        (directory / "logs" / name).write_text(content)
    run_command("run", game_file, "--date", "2024-03-28")
    run_command("forget", game_file, "p7")
    shutil.rmtree(directory / "logs" / "2024-03-25")
    run_command("run", game_file, "--date", "2024-03-29")
    run_command("run", game_file, "--date", "2024-03-30")
    run_command("rollback", game_file)
    for name in ("spark", "reports", "locks"):
        shutil.rmtree(directory / "warehouse" / name)
    return game_file


def write_expected_tables(game_file):
    """Store each table's rows, and the group ids that this release assigns in its next run."""
    output_directory = game_file.with_name("expected")
    output_directory.mkdir()
    for name in TABLE_NAMES:
        pq.write_table(query(game_file, f"FROM {name}"), output_directory / f"{name}.parquet")
    with TemporaryDirectory() as scratch_directory:
        copied_game_file = shutil.copytree(game_file.parent, Path(scratch_directory, "game"))
        copied_game_file /= game_file.name
        run_command("run", copied_game_file, "--date", "2024-03-31")
        groups = query(copied_game_file, "SELECT player_id, group_id FROM player_groups_latest")
    pq.write_table(groups, game_file.with_name("next_player_groups.parquet"))


def main():
    with TemporaryDirectory() as name:
        directory = Path(name)
        write_expected_tables(build_warehouse(directory))
        version = json.loads((directory / "warehouse" / "warehouse.json").read_text())["format"]
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz"), "x:xz") as archive:
            archive.add(directory, ".")


if __name__ == "__main__":
    main()
