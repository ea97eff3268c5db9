import json
from datetime import date

import pytest

from benchmarks.analysts import measure_aa_coverage
from m3rec_core.experiments.statistics import OUTCOME_METRICS
from m3rec_jobs.report import write_report
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.simulator import Scenario, simulate
from m3rec_jobs.steps import experiments
from m3rec_jobs.steps.ingest import ingest_logs
from m3rec_schemas.game import load_game
from tests.support.experiment_data import (
    EXPERIMENT_NAME,
    find_arm_player_ids,
    write_experiment_game,
)


def run_experiment_command(run_cli, game_file, experiment_name=EXPERIMENT_NAME):
    """Return the rows of `m3rec experiment` by (arm, metric), and its stderr."""
    stdout, stderr = run_cli("experiment", game_file, experiment_name, "--format", "json")
    return {(row["arm"], row["metric"]): row for row in json.loads(stdout)}, stderr


def build_exposure_events(player_ids):
    return [(player_id, 1, "exposure", "m", "") for player_id in player_ids]


def test_results_match_hand_computed_metrics(tmp_path, run_cli):
    buyer, unattributed, last_exposed, refunded, too_early, too_late = find_arm_player_ids(0, 6)
    instant_clicker, later_clicker = find_arm_player_ids(1, 2)
    events = [
        (buyer, 1, "exposure", "m", ""),
        (buyer, 2, "exposure", "m", ""),  # a second exposure does not count any event twice
        (buyer, 2, "click", "m", ""),
        (buyer, 3, "click", "m", ""),
        (buyer, 4, "download", "m", ""),
        (buyer, 26, "play", "m", ""),  # exactly at the end of the attribution window
        (buyer, 5, "purchase", "gems", 10),
        (buyer, 6, "purchase", "gems", -4),
        (unattributed, 1, "click", "m", ""),  # before the exposure
        (unattributed, 2, "exposure", "m", ""),
        (unattributed, 3, "download", "other", ""),
        (unattributed, 27, "purchase", "m", 99),  # after the window
        (last_exposed, 47, "exposure", "m", ""),
        (last_exposed, 50, "download", "m", ""),  # after `until`, but within the window
        (refunded, 1, "exposure", "", ""),  # without a target, so it matches any target
        (refunded, 2, "download", "any", ""),
        (refunded, 3, "purchase", "gems", -2),  # a refund is not a conversion
        (too_early, -1, "exposure", "m", ""),
        (too_early, 1, "click", "m", ""),
        (too_late, 48, "exposure", "m", ""),
        (instant_clicker, 1, "exposure", "m", ""),
        (instant_clicker, 1, "click", "m", ""),
        (later_clicker, 1, "exposure", "m", ""),
        (later_clicker, 1.5, "click", "m", ""),
    ]

    results, _ = run_experiment_command(run_cli, write_experiment_game(tmp_path, events))

    control = {metric: row["value"] for (arm, metric), row in results.items() if arm == "old"}
    assert control == {"UV": 4, "NUV": 2, "CTR": 0.5, "DR": 0.75, "ER": 0.25, "CR": 0.25, "ARPU": 1}
    assert results["new", "NUV"]["value"] == 1
    assert results["new", "CTR"]["lift"] == 1
    assert not results["new", "CTR"]["mismatch"]


def test_results_flag_a_sample_ratio_mismatch(tmp_path, run_cli):
    events = build_exposure_events([*find_arm_player_ids(0, 200), *find_arm_player_ids(1, 120)])
    results, stderr = run_experiment_command(run_cli, write_experiment_game(tmp_path, events))
    assert results["old", "UV"]["mismatch"]
    assert "Sample-ratio mismatch" in stderr


def test_experiments_step_writes_results_for_the_report(tmp_path):
    game_file = write_experiment_game(tmp_path, build_exposure_events(find_arm_player_ids(0, 30)))
    context = RunContext(load_game(game_file), date(2024, 3, 10), "r")
    context.directory.mkdir(parents=True)
    ingest_logs(context)

    experiments.run(context)

    html = write_report(context).read_text()
    assert "<li>Sample-ratio mismatch in the experiment x" in html
    assert "<td>UV</td><td>old</td><td>popular (control)</td><td>30</td>" in html


def test_experiment_command_explains_missing_input_and_leaves_no_run_directory(tmp_path, run_cli):
    game_file = write_experiment_game(tmp_path, [("p", 1, "download", "m", "")])

    _, message = run_cli("experiment", game_file, "x")
    assert "has no 'exposure' event" in message
    _, message = run_cli("experiment", game_file, "y")
    assert "not one of the game file's experiments: x" in message
    _, message = run_cli("experiment", game_file, "x", "--date", "2024-03-09")
    assert "starts on 2024-03-10" in message
    assert not list((tmp_path / "warehouse" / "nights").glob("*/*"))


def test_lift_interval_contains_a_planted_lift(tmp_path, run_cli):
    game_file = simulate(tmp_path, Scenario(players=10_000, days=7, lift=0.3))
    results, _ = run_experiment_command(run_cli, game_file, "shelf")
    clicks = results["treatment", "CTR"]
    assert 0.1 < clicks["lift_low"] < 0.3 < clicks["lift_high"] < 0.5


def test_lift_intervals_contain_zero_in_95_percent_of_aa_tests(tmp_path):
    coverage = measure_aa_coverage(tmp_path, player_count=2000, salt_count=500)
    assert coverage == pytest.approx(dict.fromkeys(OUTCOME_METRICS, 0.95), abs=0.03)
