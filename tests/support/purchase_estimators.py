"""The training data and the measurements that the tests of the forest and the DNN share."""

import numpy as np

from m3rec_core.purchases.minibatches import sample_minibatch
from tests.support.purchase_data import (
    LEVEL_COUNT,
    SERIES_SCHEMA,
    build_players,
    generate_level_log,
)

TRAINING_LOG = generate_level_log(600)
TRAINING_PLAYERS = build_players(TRAINING_LOG)
LEVEL_ITEMS = np.arange(LEVEL_COUNT)


def sample_training_minibatch(players=TRAINING_PLAYERS, seed=0, schema=None):
    """Sample a minibatch of at most 3,000 samples from the `buy` task of `players`."""
    rng = np.random.default_rng(seed)
    return sample_minibatch(players, "buy", SERIES_SCHEMA, 3000, rng, schema)


def predict_probabilities(estimator, items=LEVEL_ITEMS, players=TRAINING_PLAYERS):
    """Return the [players, items] probabilities of `estimator`, without the base rates."""
    probabilities, _ = estimator.predict(players, items)
    return probabilities


def compute_level_accuracy(estimator):
    """Return the share of unseen players whose top item under `estimator` is that of their level.

    A random prediction scores 1 / `LEVEL_COUNT`.
    """
    log = generate_level_log(seed=1)
    levels = log.sort_values("day").groupby("row")["level"].last()
    probabilities = predict_probabilities(estimator, players=build_players(log))
    return (probabilities.argmax(axis=1) == levels).mean()
