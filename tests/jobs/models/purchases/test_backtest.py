import pytest

from m3rec_jobs.models.purchases.backtest import select_backtest_cutoff_day


@pytest.mark.parametrize(("stride_days", "expected"), [(25, 75), (13, 13), (4, 0), (0, 0)])
def test_select_backtest_cutoff_day_leaves_whole_label_window_if_possible(stride_days, expected):
    cutoff_days = [stride_days * index for index in range(6)]
    assert select_backtest_cutoff_day(cutoff_days) == expected
