"""The `features` step on Spark, from raw logs."""

from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.datasets.targets import load_vocabularies
from tests.support.purchase_runs import read_known_players


def test_features_counts_refund_separately_from_purchases(single_day_run):
    series_schema = load_series_schema(single_day_run)
    items = load_vocabularies(single_day_run)["item"]
    daily = read_known_players(single_day_run, single_day_run.run_day).daily
    names = sorted(series_schema.get_name(index, items) for index in daily.series)
    transaction_names = [name for name in names if "pack" in name or name == "refunds"]
    assert transaction_names == ["purchases of 'pack1'", "refunds"]


def test_features_limits_number_of_event_series(single_day_run):
    assert len(load_series_schema(single_day_run).event_names) == 32
