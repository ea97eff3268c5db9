import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from m3rec_core.data.indexing import factorize_values


@given(st.lists(st.integers(0, 5) | st.integers(-(2**63), 2**63 - 1)))
def test_factorize_values_matches_dict(values):
    uniques, codes = factorize_values(np.array(values, np.int64))
    assert uniques.tolist() == list(dict.fromkeys(values))
    assert uniques[codes].tolist() == values
