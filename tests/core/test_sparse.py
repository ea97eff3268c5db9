import numpy as np
from scipy.sparse import csr_array

from m3rec_core.sparse import keep_top_k_per_row


def test_keep_top_k_per_row_drops_smaller_entries():
    matrix = csr_array(np.array([[1, 3, 2], [0, 0, 5], [0, 0, 0]], np.float32))
    assert keep_top_k_per_row(matrix, 2).toarray().tolist() == [[0, 3, 2], [0, 0, 5], [0, 0, 0]]
