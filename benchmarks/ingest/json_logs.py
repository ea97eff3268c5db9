"""Write a simulated game's logs as daily JSON Lines files, with duplicated and malformed rows."""

import shutil
from pathlib import Path

import duckdb

from m3rec_jobs.simulator import Scenario, simulate

CALIBRATION_PLAYER_COUNT = 1000
PLAYER_COUNT_MARGIN = 1.02

# One row in 200 is delivered twice, and one in 10,007 is truncated to 50 characters. An event id
# is a hash of the row number and the end of the path, which excludes the temporary directory.
_JSON_LINES_SQL = """
    WITH events AS (
        SELECT * REPLACE (strftime(make_timestamp(epoch_us(ts)), '%Y-%m-%dT%H:%M:%S.%gZ') AS ts),
            md5(filename[-27:] || file_row_number) AS event_id
        FROM read_parquet($files)
    ), sent AS (FROM events UNION ALL FROM events WHERE hash(event_id) % 200 = 0)
    SELECT (json_merge_patch('{}', to_json(sent)) || '')[:if(hash(event_id) % 10007 = 1, 50, -1)]
    FROM sent
"""


def write_json_logs(directory: Path, event_count: int, day_count: int) -> tuple[Path, list[Path]]:
    """Simulate about `event_count` events over `day_count` days, under `directory`.

    Return the path of the game file, and the paths of the log files in date order.
    """
    connection = duckdb.connect()
    calibration_scenario = Scenario(CALIBRATION_PLAYER_COUNT, day_count)
    calibration_logs = simulate(directory / "calibration", calibration_scenario).parent / "logs"
    calibration_event_count = connection.read_parquet(f"{calibration_logs}/*/*.parquet").shape[0]
    player_count = round(
        CALIBRATION_PLAYER_COUNT * event_count / calibration_event_count * PLAYER_COUNT_MARGIN
    )
    game_file = simulate(directory / "game", Scenario(player_count, day_count))

    log_paths = []
    for day_directory in sorted((game_file.parent / "logs").iterdir()):
        log_path = day_directory.with_suffix(".jsonl")
        lines = connection.sql(_JSON_LINES_SQL, params={"files": f"{day_directory}/*.parquet"})
        lines.write_csv(str(log_path), header=False, quotechar="", sep="\t")
        shutil.rmtree(day_directory)
        log_paths.append(log_path)
    return game_file, log_paths
