import numpy as np
import pytest

from m3rec_core.m3rec.data.batches import BatchLabels
from m3rec_core.m3rec.multi_task_dataset import MultiTaskDataset
from m3rec_schemas.config.m3rec import M3RecConfig
from tests.support.m3rec_data import build_players, create_task


def test_sampled_columns_estimate_full_partition():
    rng = np.random.default_rng(0)
    tasks = {"play": create_task()}
    players = build_players(tasks, {"play": np.minimum(rng.zipf(1.3, (100, 20)), 300)})
    (dataset,) = MultiTaskDataset(players, tasks, M3RecConfig(negatives=20)).task_datasets
    popularity = dataset.latest_popularity
    no_labels = BatchLabels(point=np.zeros(0, int), target=np.zeros(0, int), weight=np.zeros(0))

    samples = [dataset.select_columns(no_labels, popularity, rng) for _ in range(300)]

    observed_count = len(popularity.observed_rows)
    assert max(len(columns.table_rows) for columns in samples) < observed_count / 3
    estimate = np.mean([np.exp(columns.logit_correction).sum() for columns in samples])
    assert estimate == pytest.approx(observed_count + 1, rel=0.05)
