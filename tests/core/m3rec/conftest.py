import pytest

from m3rec_core.m3rec.training import train_model
from m3rec_schemas.config.m3rec import M3RecConfig
from tests.support.m3rec_data import PLAYERS, TASKS


@pytest.fixture(scope="session")
def trained_model():
    """The default model, trained once on `PLAYERS`. Tests must not modify it."""
    config = M3RecConfig(dimensions=16, steps=200, learning_rate=0.01)
    return train_model(PLAYERS, TASKS, config, seed=0)
