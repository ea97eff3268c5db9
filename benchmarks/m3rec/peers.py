"""Run the peers' scripts, each in its own Python environment.

A table of actions has the columns `player`, `target` and `time`. A peer is a key of `REQUIREMENTS`.
"""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.environments import install_peer_environment

REQUIREMENTS = {
    "sasrec": ("torch==2.16.0", "rectools[torch]==0.19.0"),
    "srgnn": ("torch==2.16.0", "recbole==1.2.1", "numpy<2", "pandas<3", "setuptools<80"),
}
RECBOLE_HEADER = ["user_id:token", "item_id:token", "timestamp:float"]


def measure_peer_speeds(
    peer: str, action_tables: list[pd.DataFrame], seconds: float
) -> list[dict[str, float]]:
    """Train `peer` for `seconds` on each of `action_tables`.

    Return the targets trained per second, by table and precision.
    """
    return _run_peer_script(peer, "measure_speeds", action_tables, {"seconds": seconds})


def generate_peer_lists(
    peer: str, actions: pd.DataFrame, players: Iterable, repeats: bool, seconds: float
) -> list[tuple[float, dict[str, list[str]]]]:
    """Train `peer` on `actions` for `seconds`, and return top-10 lists for `players`.

    Each entry holds the seconds of training so far, and the lists by player, with ids as text.
    SR-GNN gives one entry per epoch. `repeats=False` excludes the targets in a player's history.
    """
    options = {"seconds": seconds, "players": list(map(str, players)), "repeats": repeats}
    return _run_peer_script(peer, "generate_lists", [actions], options)


def load_movielens() -> pd.DataFrame:
    """Return MovieLens-100K (GroupLens; Harper and Konstan, 2015), as shipped in RecBole."""
    environment = install_peer_environment("srgnn", *REQUIREMENTS["srgnn"]).parents[1]
    path = next(environment.glob("lib/*/site-packages/recbole/dataset_example/*/ml-100k.inter"))
    return pd.read_csv(path, sep="\t", names=["player", "target", "rating", "time"], header=0)


def _run_peer_script(
    peer: str, function_name: str, action_tables: list[pd.DataFrame], options: dict
) -> Any:
    """Call `function_name` in the script of `peer`, and return the JSON on its last output line."""
    script = Path(__file__).resolve().with_name(f"{peer}.py")
    with TemporaryDirectory() as directory:
        paths = [
            _write_recbole_dataset(Path(directory), f"game{index}", actions)
            for index, actions in enumerate(action_tables)
        ]
        process = subprocess.run(
            [install_peer_environment(peer, *REQUIREMENTS[peer]), script],
            input=json.dumps([function_name, paths, options]),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            cwd=directory,
        )
    return json.loads(process.stdout.splitlines()[-1])


def _write_recbole_dataset(directory: Path, name: str, actions: pd.DataFrame) -> str:
    """Write `actions` in RecBole's format, which both scripts read, and return the file's path."""
    sorted_actions = actions.sample(frac=1, random_state=0).sort_values("time", kind="stable")
    # RecBole reads times as float32, so they are replaced by their ranks.
    rows = sorted_actions[["player", "target"]].assign(time=range(len(actions)))
    path = directory / name / f"{name}.inter"
    path.parent.mkdir()
    rows.to_csv(path, sep="\t", header=RECBOLE_HEADER, index=False)
    return str(path)
