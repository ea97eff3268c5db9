"""The DAG file that `m3rec airflow` loads: an Airflow DAG for each game file in M3REC_GAMES."""

import os

from m3rec_dags import nightly_dag

for game_file in os.environ["M3REC_GAMES"].splitlines():
    nightly_dag(game_file, is_paused_upon_creation=False)
