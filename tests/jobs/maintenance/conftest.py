import shutil
from pathlib import Path

import pytest

from m3rec_schemas.game import load_game


@pytest.fixture
def simulated_game_copy(finished_run, tmp_path):
    """The config of a private copy of the game of `finished_run`, with its logs and warehouse."""
    shutil.copytree(Path(finished_run.game.warehouse).parent, tmp_path / "game")
    return load_game(tmp_path / "game" / "game.yaml")
