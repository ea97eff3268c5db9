from m3rec_jobs.models.purchases import payers
from m3rec_jobs.runs.plan import RunPlan
from tests.support.purchase_runs import LEVEL_LOG, select_log_until


def test_read_payers_stops_at_requested_count_or_entry_limit(level_run, monkeypatch):
    cutoff_day = RunPlan.load_from_run(level_run).cutoff_days[0]
    total_count = select_log_until(LEVEL_LOG, cutoff_day).query("item >= 0").row.nunique()

    def count_payers(requested_count):
        return len(payers.read_payers(level_run, [0, 1], cutoff_day, requested_count))

    with payers.cache_payers(level_run):
        assert count_payers(requested_count=1000) == total_count

        first_shard_count = count_payers(requested_count=1)
        assert 0 < first_shard_count < total_count

        monkeypatch.setattr(payers, "MAX_DAILY_ENTRIES", 1)
        assert count_payers(requested_count=1000) == first_shard_count
