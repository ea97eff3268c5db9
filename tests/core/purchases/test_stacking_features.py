import numpy as np
import pandas as pd
import pytest

from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.stacking_features import StackingFeatures
from tests.support.purchase_data import build_players, build_purchase_log, generate_level_log

ITEM_COUNT = 10_000
CUTOFF_DAY = 50


def compute_weighted_repeat_rate(log):
    """Return the weighted mean label of the repeat pairs that are sampled from `log`."""
    players = build_players(log)
    item_priors = ItemPriors.from_purchases(
        players.tasks["buy"].select_until(CUTOFF_DAY), ITEM_COUNT
    )
    holdout = PurchaseHoldout.from_players(
        players, "buy", CUTOFF_DAY, ITEM_COUNT, max_players=3000, window_days=9
    )
    features = StackingFeatures.from_players(holdout.players, "buy", item_priors, Forest(()))
    repeat_pairs = features.sample_examples(holdout.labels, np.random.default_rng(0)).repeat_pairs
    return np.average(repeat_pairs.labels, weights=repeat_pairs.weights)


def test_sample_examples_caps_weight_of_bot_that_buys_every_item():
    log = generate_level_log(1000)
    bot_log = build_purchase_log(
        [(1000, day, item) for day in (30, 45, 55) for item in range(ITEM_COUNT)]
    )
    rate_with_bot = compute_weighted_repeat_rate(pd.concat([log, bot_log]))
    assert rate_with_bot == pytest.approx(compute_weighted_repeat_rate(log), abs=0.02)
