import numpy as np

from m3rec_core.m3rec.data.popularity import HALF_LIVES_DAYS, iter_popularity_snapshots


def test_iter_popularity_snapshots_gives_decayed_counts_up_to_each_day():
    rng = np.random.default_rng(0)
    snapshot_days = np.array([3, 4, 20])
    action_days = np.sort(rng.integers(30, size=60))
    action_rows = rng.integers(9, size=60)

    snapshots = iter_popularity_snapshots(snapshot_days, action_days, action_rows, table_size=10)

    for day, snapshot in zip(snapshot_days, snapshots, strict=True):
        is_past = action_days <= day
        weights_by_half_life = 0.5 ** ((day - action_days) / HALF_LIVES_DAYS[:, None]) * is_past
        expected = [np.bincount(action_rows, weights, 10) for weights in weights_by_half_life]
        np.testing.assert_allclose(snapshot.counts, expected, rtol=1e-5)
        assert snapshot.observed_rows.tolist() == np.unique(action_rows[is_past]).tolist()
