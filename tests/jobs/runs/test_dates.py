import subprocess
import sys
from datetime import datetime

import pytest

from m3rec_jobs.runs.dates import resolve_run_date
from m3rec_schemas.errors import InputError
from tests.support.stub_pipeline import make_march_date, write_game


@pytest.mark.parametrize(
    ("timezone", "utc_time", "expected_day"),
    [
        ("UTC", "2024-03-10T00:00", 9),
        ("UTC", "2024-03-10T23:59", 9),
        ("Asia/Shanghai", "2024-03-10T15:59", 9),
        ("Asia/Shanghai", "2024-03-10T16:00", 10),
        ("America/Los_Angeles", "2024-03-11T06:59", 9),  # the end of a 23-hour day
        ("America/Los_Angeles", "2024-03-11T07:00", 10),
    ],
)
def test_resolve_run_date_defaults_to_last_complete_day_in_game_timezone(
    tmp_path, timezone, utc_time, expected_day
):
    game = write_game(tmp_path, f"timezone: {timezone}")
    now = datetime.fromisoformat(utc_time + "Z")
    assert resolve_run_date(game, now=now) == make_march_date(expected_day)
    assert resolve_run_date(game, make_march_date(expected_day), now) == make_march_date(
        expected_day
    )
    with pytest.raises(InputError, match="has not ended"):
        resolve_run_date(game, make_march_date(expected_day + 1), now)


def test_run_command_reports_invalid_date_without_traceback(stub_game, tmp_path):
    program = "from m3rec_jobs.cli import main; main()"
    command_line = [sys.executable, "-c", program, "run", "game.yaml", "--date", "03/04"]
    result = subprocess.run(command_line, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("m3rec: '03/04' is not a date")
    assert not result.stdout
