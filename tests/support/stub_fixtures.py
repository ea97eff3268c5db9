"""Fixtures for tests that run the stub pipeline."""

import pytest
from typer.testing import CliRunner

from m3rec_jobs.cli import app
from m3rec_jobs.orchestration import parent_selection
from m3rec_jobs.steps import Step
from tests.support.stub_pipeline import get_stub_code_version, run_stub_step, write_game


@pytest.fixture
def stub_game(tmp_path, monkeypatch):
    """The config of a game in `tmp_path`, with every step replaced by its stub."""
    monkeypatch.setattr(Step, "run", run_stub_step)
    monkeypatch.setattr(parent_selection, "compute_code_version", get_stub_code_version)
    return write_game(tmp_path)


@pytest.fixture
def invoke_cli(tmp_path):
    """A function that runs an `m3rec` command on the game file in `tmp_path`."""

    def invoke_command(command, *arguments):
        command_line = [command, str(tmp_path / "game.yaml"), *arguments]
        return CliRunner().invoke(app, command_line, catch_exceptions=False)

    return invoke_command
