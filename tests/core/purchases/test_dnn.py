from dataclasses import replace

import numpy as np
import pytest
from upath import UPath

from m3rec_core.features.vectors import FeatureSchema
from m3rec_core.purchases.dnn import PurchaseDNN
from m3rec_core.purchases.dnn_training import train_dnn
from m3rec_jobs.storage.serialization import load_record, save_record
from m3rec_schemas.errors import InputError
from tests.support.purchase_data import SERIES_SCHEMA
from tests.support.purchase_estimators import (
    compute_level_accuracy,
    predict_probabilities,
    sample_training_minibatch,
)

HIDDEN_UNITS = 256


@pytest.fixture(scope="module")
def dnn():
    rng = np.random.default_rng(0)
    initial_dnn = PurchaseDNN.from_minibatch(sample_training_minibatch(), HIDDEN_UNITS, rng)
    minibatches = [
        sample_training_minibatch(seed=seed, schema=initial_dnn.schema) for seed in range(6)
    ]
    return train_dnn(initial_dnn, minibatches, rng)


def test_dnn_learns_item_from_level_series(dnn):
    assert compute_level_accuracy(dnn) > 0.35


def test_transfer_parameters_matches_weights_by_item_and_series(dnn):
    series_indices = np.append(dnn.schema.features.series_indices[::-1], 30)
    new_schema = replace(
        dnn.schema,
        features=FeatureSchema.from_series(SERIES_SCHEMA, series_indices),
        items=np.array([5, 20, 2]),
    )
    minibatch = sample_training_minibatch(schema=new_schema)
    initial_dnn = PurchaseDNN.from_minibatch(minibatch, HIDDEN_UNITS, np.random.default_rng(1))

    new_dnn = initial_dnn.transfer_parameters(dnn)

    shared_items = np.array([2, 5])
    expected = predict_probabilities(dnn, shared_items)
    np.testing.assert_allclose(predict_probabilities(new_dnn, shared_items), expected, atol=1e-5)


def test_dnn_predicts_identically_after_save_and_load(dnn, tmp_path):
    path = UPath(tmp_path) / "dnn.safetensors"
    save_record(path, dnn)
    loaded_dnn = load_record(path, PurchaseDNN)
    np.testing.assert_array_equal(predict_probabilities(loaded_dnn), predict_probabilities(dnn))


def test_dnn_file_of_other_format_version_is_rejected(dnn, tmp_path, monkeypatch):
    path = UPath(tmp_path) / "dnn.safetensors"
    save_record(path, dnn)
    monkeypatch.setattr("m3rec_jobs.storage.serialization.FILE_FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="has format 1"):
        load_record(path, PurchaseDNN)
