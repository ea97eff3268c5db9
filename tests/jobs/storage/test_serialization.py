from dataclasses import dataclass, field

import numpy as np
import pytest
from upath import UPath

from m3rec_jobs.storage import serialization
from m3rec_jobs.storage.serialization import load_record, save_record
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.errors import InputError


@dataclass
class ExampleLayer:
    weights: np.ndarray


@dataclass
class RenamedLayer:
    kernel: np.ndarray = field(metadata={"stored_name": "weights"})


@dataclass
class ExampleModel:
    config: M3RecConfig
    layers: tuple[ExampleLayer, ...]
    tables: dict[str, np.ndarray]
    step_count: int


@pytest.fixture
def path(tmp_path):
    return UPath(tmp_path) / "record.safetensors"


def test_load_record_restores_nested_types(path):
    weights = np.arange(6, dtype=np.float32).reshape(2, 3).T
    config = M3RecConfig(paper=True, window=7)
    save_record(path, ExampleModel(config, (ExampleLayer(weights),), {"array": np.int8([1])}, 5))
    loaded = load_record(path, ExampleModel)
    assert (loaded.config, loaded.step_count) == (config, 5)
    np.testing.assert_array_equal(loaded.layers[0].weights, weights, strict=True)
    np.testing.assert_array_equal(loaded.tables["array"], np.int8([1]), strict=True)


def test_load_record_reads_renamed_field_by_stored_name(path):
    save_record(path, ExampleLayer(np.ones(2)))
    assert load_record(path, RenamedLayer).kernel.tolist() == [1, 1]


def test_load_record_rejects_other_format_version(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(serialization, "FILE_FORMAT_VERSION", 2)
        save_record(path, ExampleLayer(np.ones(2)))
    with pytest.raises(InputError, match="has format 2"):
        load_record(path, ExampleLayer)
