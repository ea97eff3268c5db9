"""Candidate generation, and the feature matrix of the candidates."""

from collections.abc import Iterable, Mapping, Sequence

import numba
import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.scores import CandidateFilter
from m3rec_core.signals.signal import Reading

MISSING_VALUE = np.float32(-1e30)
"""Replaces NaN in a feature matrix, so that a tree split is a single comparison."""
BASE_LIST_LENGTH = 20
"""For longer lists, each reading proposes proportionally more than `Reading.proposes` targets."""


def generate_candidates(
    readings: Iterable[Reading], candidate_filter: CandidateFilter, k: int
) -> Ints:
    """Return the distinct eligible targets that `readings` propose for lists of length `k`.

    The result is [rows, width]. Rows with fewer than `width` candidates end in -1 padding.
    """
    proposals = []
    for reading in readings:
        if reading.proposes:
            proposal_count = reading.proposes * max(k, BASE_LIST_LENGTH) // BASE_LIST_LENGTH
            proposals.append(reading.scores.select_top_k(proposal_count, candidate_filter))
    targets = np.sort(np.hstack(proposals), axis=1)
    is_duplicate = targets[:, 1:] == targets[:, :-1]
    targets[:, 1:][is_duplicate] = -1
    width = int((targets >= 0).sum(axis=1).max(initial=1))
    descending_targets = np.sort(targets, axis=1)[:, ::-1]
    return np.ascontiguousarray(descending_targets[:, :width])


def build_feature_matrix(
    readings: Mapping[str, Reading], feature_names: Sequence[str], targets: Ints
) -> Floats:
    """Return the [features, candidates] scores of the padded [rows, width] `targets`.

    Candidates are in row-major order, without the padding. A NaN score becomes `MISSING_VALUE`, as
    does every value of one of `feature_names` that is not in `readings`.
    """
    candidate_indices = np.flatnonzero(targets >= 0).astype(np.uint32)
    features = np.empty((len(feature_names), len(candidate_indices)), np.float32)
    for name, feature_row in zip(feature_names, features, strict=True):
        if name in readings:
            scores = readings[name].scores.gather_scores(targets)
            _gather_features(scores.ravel(), candidate_indices, feature_row)
        else:
            feature_row[:] = MISSING_VALUE
    return features


@numba.njit(cache=True, nogil=True)
def _gather_features(values: Floats, indices: np.ndarray, output: Floats) -> None:
    """Write `values[indices]` to `output`, with `MISSING_VALUE` for NaN."""
    for i in range(len(indices)):
        value = values[indices[i]]
        output[i] = value if value > MISSING_VALUE else MISSING_VALUE
