import gc
from datetime import date

import pytest
from hypothesis import settings

from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.simulator import Scenario, simulate
from m3rec_schemas.game import GameConfig, load_game

pytest_plugins = [
    "tests.support.cli_fixtures",
    "tests.support.log_directory",
    "tests.support.published_game",
    "tests.support.purchase_fixtures",
    "tests.support.stub_fixtures",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    # `m3rec query` freezes all objects of its process, and Triton reports frozen ones as leaks.
    gc.unfreeze()


def create_run_context(directory, day=date(2024, 3, 31), run_id="test", **game):
    """Return a run of a game in `directory`. `game` overrides keys of the game file."""
    tasks = {"buy": {"events": ["purchase"], "predicts": "item", "repeats": True}}
    locations = {"logs": str(directory / "logs"), "warehouse": str(directory / "warehouse")}
    context = RunContext(
        GameConfig(**{"game": "test", "tasks": tasks, **locations, **game}), day, run_id
    )
    context.directory.mkdir(parents=True, exist_ok=True)
    return context


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The one Spark session that all tests share."""
    return create_run_context(tmp_path_factory.mktemp("spark")).spark


@pytest.fixture
def make_context(tmp_path, spark):
    """A factory for runs of a game in `tmp_path`, which takes game file keys."""
    return lambda **game: create_run_context(tmp_path, **game)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory, spark):
    """The published run of a small simulated game, whose logs extend three days past it.

    All tests share it, so copy its directory before changing it. The game file is next to the
    warehouse.
    """
    game_file = simulate(tmp_path_factory.mktemp("game"), Scenario(players=500, days=27, seed=1))
    return run_pipeline(load_game(game_file), date(2024, 3, 28))
