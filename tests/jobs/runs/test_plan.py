import pytest

from m3rec_jobs.runs.plan import RunPlan


@pytest.mark.parametrize(
    ("history", "cutoff_days", "shard_count"),
    [
        ((0, 1000, 10, 10), [875, 900, 925, 950, 975, 1000], 2),
        ((0, 2, 10, 10), [0, 1, 2], 2),
        ((7, 7, 50_000_000, 1_000_000), [7], 50),
    ],
)
def test_from_history_fits_cutoffs_and_shards_to_logs(history, cutoff_days, shard_count):
    expected = RunPlan(cutoff_days=cutoff_days, shard_count=shard_count)
    assert RunPlan.from_history(*history) == expected
