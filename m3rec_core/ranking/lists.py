"""Recommendation lists before reranking, ordered either by one reading or by the ranker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.ranking.candidates import MISSING_VALUE, build_feature_matrix, generate_candidates
from m3rec_core.ranking.ranker import Ranker
from m3rec_core.scores import CandidateFilter
from m3rec_core.signals.signal import Reading
from m3rec_schemas.tables.recommendations import MODELS, REASONS

REASON_CODES = {reason: code for code, reason in enumerate(REASONS)}
MODEL_CODES = {model: code for code, model in enumerate(MODELS)}


@dataclass(frozen=True)
class RecommendationLists:
    """One list per row, best target first. All fields are [rows, list length]."""

    targets: Ints  # -1 is padding
    scores: Floats
    model_codes: Ints  # values of `MODEL_CODES`
    reason_codes: Ints  # values of `REASON_CODES`

    @classmethod
    def concat(cls, batches: Sequence[RecommendationLists]) -> RecommendationLists:
        """Return the rows of all `batches`, in order."""
        return cls(
            targets=np.concatenate([batch.targets for batch in batches]),
            scores=np.concatenate([batch.scores for batch in batches]),
            model_codes=np.concatenate([batch.model_codes for batch in batches]),
            reason_codes=np.concatenate([batch.reason_codes for batch in batches]),
        )


def build_lists_from_reading(
    reading: Reading, candidate_filter: CandidateFilter, length: int
) -> RecommendationLists:
    """Return the `length` best eligible targets of `reading`, whose name is a key of `MODELS`."""
    targets = reading.scores.select_top_k(length, candidate_filter)
    return RecommendationLists(
        targets=targets,
        scores=reading.scores.gather_scores(targets),
        model_codes=np.full_like(targets, MODEL_CODES[reading.name]),
        reason_codes=np.full_like(targets, REASON_CODES[reading.reason or "popular"]),
    )


def build_lists_from_ranker(
    ranker: Ranker,
    readings: Mapping[str, Reading],
    candidate_filter: CandidateFilter,
    k: int,
    length: int,
) -> RecommendationLists:
    """Return each row's `length` best candidates, scored by their softmax probabilities.

    The candidates are the eligible targets that `readings` propose for final lists of length `k`.
    """
    candidates = generate_candidates(readings.values(), candidate_filter, k)
    is_candidate = candidates >= 0
    features = build_feature_matrix(readings, ranker.feature_names, candidates)
    logits = np.full(candidates.shape, MISSING_VALUE)
    logits[is_candidate] = ranker.predict(features)
    order = np.argsort(-logits, axis=1, kind="stable")[:, :length]

    targets = np.take_along_axis(candidates, order, axis=1)
    is_listed = targets >= 0
    feature_columns = np.cumsum(is_candidate).reshape(is_candidate.shape) - 1
    listed_columns = np.take_along_axis(feature_columns, order, axis=1)[is_listed]
    reason_codes = np.zeros_like(targets)
    reason_codes[is_listed] = _select_reasons(
        ranker, readings, features[:, listed_columns], targets
    )
    return RecommendationLists(
        targets=targets,
        scores=np.take_along_axis(softmax(logits, axis=1), order, axis=1),
        model_codes=np.full_like(targets, MODEL_CODES["ranker"]),
        reason_codes=reason_codes,
    )


def _select_reasons(
    ranker: Ranker, readings: Mapping[str, Reading], features: Floats, targets: Ints
) -> Ints:
    """Return, for each listed target, the applicable reason whose readings raised its logit most.

    A reason applies if a proposing reading with that reason scores the target above 0. The test is
    needed because a zero can also raise a logit: a target that the player has never interacted
    with must not get the reason `history`.
    """
    # Readings without a reason get the code -1, which indexes an extra last column.
    reading_codes = {
        name: REASON_CODES.get(reading.reason or "", -1) for name, reading in readings.items()
    }
    feature_codes = np.array([reading_codes.get(name, -1) for name in ranker.feature_names])
    contributions = ranker.compute_contributions(features, feature_codes, len(REASON_CODES) + 1)
    contributions = contributions[:, :-1]
    is_applicable = np.zeros(contributions.shape, bool)
    for name, reading in readings.items():
        if reading.proposes:
            scores = reading.scores.gather_scores(targets)[targets >= 0]
            is_applicable[:, reading_codes[name]] |= scores > 0
    best_codes = np.where(is_applicable, contributions, -np.inf).argmax(axis=1)
    return np.where(is_applicable.any(axis=1), best_codes, REASON_CODES["popular"])
