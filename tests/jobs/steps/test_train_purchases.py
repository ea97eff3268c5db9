"""The `train_purchases` step on Spark, from raw logs.

The tests that need a second run also check the `groups` step, so that each run is built once.
"""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.models.purchases.storage import (
    load_dnn,
    load_estimator,
    load_forest,
    load_purchase_models,
)
from m3rec_jobs.ranking.purchase_probabilities import build_probability_rows
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.steps import groups, train_purchases
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from m3rec_schemas.tables.purchases import CALIBRATION, FEATURE_IMPORTANCES
from m3rec_schemas.tables.recommendations import METRICS
from tests.support.purchase_data import LEVEL_COUNT, build_purchase_log, generate_level_log
from tests.support.purchase_runs import (
    FIRST_DAY,
    LEVEL_COLUMN,
    LEVEL_LOG,
    RUN_DAY,
    read_known_players,
    run_through_features,
    run_through_training,
    select_log_until,
)

LATE_PLAYER_ROW = 999


def compute_probability_table(context, cutoff_day):
    """Return the rows of `purchase_probabilities` that the models of `cutoff_day` produce."""
    vocabularies = load_vocabularies(context)
    players = read_known_players(context, cutoff_day)
    player_ids = vocabularies["player"].ids.take(players.player)
    tables = []
    for model_name, model in load_purchase_models(context, cutoff_day).items():
        scores = model.score_players(players)
        tables.append(
            build_probability_rows(
                model_name, scores, players, player_ids, vocabularies["item"], context.game
            )
        )
    return pa.concat_tables(tables).to_pandas().set_index(["model", "player_id", "item_id"])


def predict_level_items(context, model_name):
    """Return the newest estimator's probabilities for the players and items of `LEVEL_LOG`."""
    vocabularies = load_vocabularies(context)
    players = read_known_players(context, RUN_DAY)
    items = vocabularies["item"].find_indices([f"pack{item}" for item in range(LEVEL_COUNT)])
    estimator = load_estimator(context, model_name, context.run_day)
    probabilities, _ = estimator.predict(players, items)
    assert probabilities.any()
    (late_player,) = vocabularies["player"].find_indices([f"p{LATE_PLAYER_ROW}"])
    return probabilities[players.player != late_player]


def test_train_purchases_backtests_both_models_and_both_baselines(level_run):
    rows = level_run.read_table(METRICS).to_pandas()
    metrics = rows.fillna({"k": 0}).pivot(index=["metric", "k"], columns="model", values="value")
    assert metrics.shape == (10, 4)
    assert metrics.notna().all(axis=None)
    assert metrics.trees["isOnNextPurchaseDate", 1] > metrics.popular["isOnNextPurchaseDate", 1]
    assert metrics.trees["brier", 0] < metrics.own_rates["brier", 0]

    calibrated_models = set(level_run.read_table(CALIBRATION)["model"].to_pylist())
    assert calibrated_models == {"trees", "dnn", "own_rates"}


def test_train_purchases_ranks_level_first_in_feature_importances(level_run):
    assert LEVEL_COLUMN in level_run.read_table(FEATURE_IMPORTANCES)["feature"][0].as_py()


def test_probability_table_flags_players_who_never_paid(level_run):
    has_paid = compute_probability_table(level_run, RUN_DAY).groupby("player_id").has_paid.all()
    purchases = select_log_until(LEVEL_LOG, RUN_DAY).query("item >= 0")
    expected_payers = {f"p{row}" for row in purchases.row}
    assert set(has_paid.index[has_paid]) == expected_payers
    assert expected_payers < set(has_paid.index)


def test_models_and_groups_at_cutoff_day_are_independent_of_later_events(level_run, tmp_path):
    cutoff_day = RunPlan.load_from_run(level_run).cutoff_days[2]
    later_log = generate_level_log(900, seed=7).query(f"day > {cutoff_day - FIRST_DAY}")
    later_log = later_log.assign(
        item=later_log["item"] * 3, event=later_log.event.replace("login", "boot")
    )
    changed_log = pd.concat([select_log_until(LEVEL_LOG, cutoff_day), later_log])

    changed_run = run_through_training(tmp_path, changed_log)

    pd.testing.assert_frame_equal(
        compute_probability_table(changed_run, cutoff_day),
        compute_probability_table(level_run, cutoff_day),
        check_exact=True,
    )
    np.testing.assert_array_equal(
        read_known_players(changed_run, cutoff_day).memberships.group,
        read_known_players(level_run, cutoff_day).memberships.group,
    )
    changed_table = compute_probability_table(changed_run, RUN_DAY)
    assert not changed_table.equals(compute_probability_table(level_run, RUN_DAY))


def test_warm_start_inherits_models_and_groups_when_indices_change(level_run, tmp_path):
    # Late logs add an item and an event name that each take index 0.
    late_log = build_purchase_log([(0, 0, 50), *[(0, 0, -1)] * 5000]).replace("login", "boot")
    log = pd.concat([LEVEL_LOG, late_log.assign(row=LATE_PLAYER_ROW, day=-1)])
    warm_run = run_through_features(tmp_path, log, RUN_DAY + 1, parent=level_run)
    groups.run(warm_run)
    assert load_series_schema(warm_run).event_names[0] == "boot"
    assert load_vocabularies(warm_run)["item"].find_indices(["pack50"]) == 0

    # Without retraining, the inherited estimators predict the same for the same ids.
    train_purchases.run(replace(warm_run, retrain=False))
    for model_name in ("trees", "dnn"):
        expected = predict_level_items(level_run, model_name)
        actual = predict_level_items(warm_run, model_name)
        np.testing.assert_allclose(actual, expected, atol=1e-5)

    # Retraining fits one new ensemble for each of the 7 training cutoff days.
    train_purchases.run(warm_run)
    parent_thresholds = {trees.thresholds.tobytes() for trees in load_forest(level_run).ensembles}
    ensembles = load_forest(warm_run).ensembles
    is_inherited = [trees.thresholds.tobytes() in parent_thresholds for trees in ensembles]
    assert is_inherited.count(False) == 7
    assert 0 < is_inherited.count(True) <= 7
    run_day = warm_run.run_day
    assert max(trees.schema.training_cutoff_day for trees in ensembles) == run_day
    assert load_dnn(warm_run, run_day).schema.training_cutoff_day == run_day

    parent_groups = level_run.read_table(PLAYER_GROUPS).to_pandas()
    warm_groups = warm_run.read_table(PLAYER_GROUPS).to_pandas()
    joined = parent_groups.merge(warm_groups, on="player_id", suffixes=("_parent", "_warm"))
    assert (joined.group_id_parent == joined.group_id_warm).mean() > 0.85


def test_train_purchases_trains_on_one_purchase_and_ignores_refund(single_day_run):
    rows = compute_probability_table(single_day_run, FIRST_DAY).loc["trees"]
    assert rows.has_paid.to_dict() == {(f"p{row}", "pack1"): row == 0 for row in range(3)}


def test_train_purchases_saves_no_model_without_purchases(single_day_run):
    config = single_day_run.game.purchases.model_copy(update={"task": "gift"})
    game = single_day_run.game.model_copy(update={"purchases": config})
    context = replace(single_day_run, game=game, run_id="gifts")
    shutil.copytree(
        single_day_run.directory, context.directory, ignore=shutil.ignore_patterns("models")
    )

    train_purchases.run(context)

    assert load_purchase_models(context, context.run_day) == {}
