"""A fixture that runs the command line in the test process."""

import sys

import pytest

from m3rec_jobs.cli import main


@pytest.fixture
def run_cli(monkeypatch, capsys):
    """A function that runs `m3rec`, and returns its stdout and its exit message or else stderr."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["m3rec", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        captured = capsys.readouterr()
        return captured.out, exit_info.value.code or captured.err

    return run_command
