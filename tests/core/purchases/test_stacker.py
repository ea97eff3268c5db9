import numpy as np
import pytest
from scipy.special import expit

from m3rec_core.purchases import count_features, stacking_features
from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.minibatches import sample_minibatch
from m3rec_core.purchases.model import PurchaseModel
from m3rec_core.purchases.stacker import LogisticStacker
from m3rec_core.purchases.stacking_features import StackingFeatures
from m3rec_core.purchases.tree_training import fit_trees
from tests.support.purchase_data import (
    LEVEL_COUNT,
    SERIES_SCHEMA,
    build_players,
    build_purchase_log,
    generate_level_log,
)

PLAYERS = build_players(generate_level_log(3000, day_count=80))
ITEM_COUNT = LEVEL_COUNT
STACKING_CUTOFF_DAY = 50
MODEL_CUTOFF_DAY = 64


def build_holdout(cutoff_day, window_days):
    return PurchaseHoldout.from_players(
        PLAYERS, "buy", cutoff_day, ITEM_COUNT, max_players=3000, window_days=window_days
    )


def fit_priors_and_forest(cutoff_day):
    rng = np.random.default_rng(0)
    players = PLAYERS.select_known_at(cutoff_day)
    trees = fit_trees(sample_minibatch(players, "buy", SERIES_SCHEMA, 5000, rng), 20, rng)
    return ItemPriors.from_purchases(players.tasks["buy"], ITEM_COUNT), Forest((trees,))


def fit_model():
    """Return the model at `MODEL_CUTOFF_DAY`, with a stacker fitted on the days before it."""
    holdout = build_holdout(STACKING_CUTOFF_DAY, MODEL_CUTOFF_DAY - STACKING_CUTOFF_DAY)
    features = StackingFeatures.from_players(
        holdout.players, "buy", *fit_priors_and_forest(STACKING_CUTOFF_DAY)
    )
    examples = features.sample_examples(holdout.labels, np.random.default_rng(0))
    item_priors, forest = fit_priors_and_forest(MODEL_CUTOFF_DAY)
    return PurchaseModel("buy", item_priors, forest, LogisticStacker.fit([examples]))


@pytest.fixture(scope="module")
def model():
    return fit_model()


@pytest.mark.parametrize("max_examples", [40_000, 1000])
def test_stacker_is_calibrated_and_beats_own_rates_on_holdout(max_examples, monkeypatch):
    monkeypatch.setattr(stacking_features, "MAX_EXAMPLES", max_examples)
    model = fit_model()
    baseline = PurchaseModel.from_own_rates("buy", model.item_priors)
    holdout = build_holdout(MODEL_CUTOFF_DAY, window_days=15)

    probabilities = model.score_players(holdout.players).values
    baseline_probabilities = baseline.score_players(holdout.players).values

    baseline_brier_score = holdout.compute_brier_scores(baseline_probabilities).mean()
    assert holdout.compute_brier_scores(probabilities).mean() < 0.9 * baseline_brier_score
    curve = holdout.compute_calibration(probabilities)
    errors = abs(curve.mean_probabilities - curve.observed_rates)
    assert np.average(errors, weights=curve.pair_counts) < 0.03


def test_stacker_without_examples_predicts_smoothed_own_rates():
    log = build_purchase_log([(0, 1, 0), (0, 1, 0), (0, 2, 0), (0, 3, 1), (1, 3, -1)])
    players = build_players(log)
    item_priors = ItemPriors.from_purchases(players.tasks["buy"], item_count=3)
    model = PurchaseModel("buy", item_priors, Forest(()), LogisticStacker.fit([]))

    probabilities = model.score_players(players).values

    # Player 0 has 3 baskets, and the prior counts as 3 more. Player 1 has none.
    shares = item_priors.basket_share[:2]
    smoothed_rates = (np.array([2, 1]) + 3 * shares) / (3 + 3)
    expected = [[*smoothed_rates, 0], [*shares, 0]]
    np.testing.assert_allclose(probabilities.toarray(), expected, rtol=1e-5)


def test_stacker_predicts_from_same_features_as_it_fits(model, monkeypatch):
    monkeypatch.setattr(count_features, "MAX_BEST_SELLERS", 5)
    players = PLAYERS.select_known_at(MODEL_CUTOFF_DAY)
    item_priors = ItemPriors.from_purchases(players.tasks["buy"], ITEM_COUNT)
    features = StackingFeatures.from_players(players, "buy", item_priors, model.estimator)
    assert (features.repeat_columns < 0).any()

    rows, columns = np.indices(features.lift.shape).reshape(2, -1)
    items = item_priors.best_sellers[columns]
    new_logits = features.build_shared_matrix(rows, items, columns) @ model.stacker.new_coefficients
    repeat_logits = features.build_repeat_matrix() @ model.stacker.repeat_coefficients
    expected = np.zeros((len(players), ITEM_COUNT))
    expected[rows, items] = expit(new_logits)
    expected[features.repeat_rows, features.repeat_items] = expit(repeat_logits)

    np.testing.assert_allclose(model.stacker.predict(features).toarray(), expected, rtol=1e-4)


def test_score_players_covers_every_player_independently_of_batch(model):
    players = PLAYERS.select_until(MODEL_CUTOFF_DAY).take_rows(np.arange(200))
    assert (players.first_day > MODEL_CUTOFF_DAY).any()
    assert (players.tasks["buy"].lengths == 0).any()

    probabilities = model.score_players(players).values.toarray()
    assert ((probabilities > 0) & (probabilities < 1)).all()

    batch_probabilities = [
        model.score_players(batch).values.toarray() for batch in players.iter_batches(7)
    ]
    np.testing.assert_array_equal(np.concatenate(batch_probabilities), probabilities)
    empty_batch = players.take_rows(np.arange(0))
    assert model.score_players(empty_batch).values.shape == (0, ITEM_COUNT)
