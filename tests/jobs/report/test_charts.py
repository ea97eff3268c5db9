from hypothesis import given
from hypothesis import strategies as st

from m3rec_jobs.report.charts import Axis


@given(st.lists(st.integers(-(10**9), 10**9)), st.sampled_from([1, 1e-3, 1e-9]))
def test_axis_spans_zero_and_all_values_with_few_ticks(integers, scale):
    values = [integer * scale for integer in integers]
    axis = Axis.from_values(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(-1e-9 <= axis.normalize_value(value) <= 1 + 1e-9 for value in [0, *values])
