"""Build the ranker's training data: the candidates at earlier cutoff days, with their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Ints
from m3rec_core.evaluation.metrics import Hits
from m3rec_core.ranking.candidates import MISSING_VALUE, build_feature_matrix, generate_candidates
from m3rec_core.ranking.examples import RankerExamples
from m3rec_core.ranking.holdout import HoldoutLabels
from m3rec_core.ranking.recommender import PLAYERS_PER_BATCH, Recommender

NEGATIVE_SAMPLE_RATE = 0.5
"""The probability that a candidate with a negative label is kept."""
MIN_TRAINING_LISTS = 100


@dataclass(frozen=True)
class LabeledCandidates:
    """The training examples of one batch of players at one cutoff day."""

    examples: RankerExamples
    label_day: Ints  # [lists]: the day on which the list's labels became known


def iter_labeled_candidates(
    recommender: Recommender, holdout: HoldoutLabels, seed: int
) -> Iterator[LabeledCandidates]:
    """Yield the candidates of `recommender` for each batch of players in `holdout`.

    Lists without a positive label are dropped. `seed` seeds the sampling of negatives.
    """
    rng = np.random.default_rng([seed, abs(recommender.scope.cutoff_day)])
    for start in range(0, len(holdout), PLAYERS_PER_BATCH):
        rows = np.arange(start, min(start + PLAYERS_PER_BATCH, len(holdout)))
        yield _label_candidates(recommender, holdout.take_rows(rows), rng)


def _label_candidates(
    recommender: Recommender, holdout: HoldoutLabels, rng: np.random.Generator
) -> LabeledCandidates:
    readings = recommender.read_signals(holdout.players)
    candidate_filter = recommender.rules.build_player_filter(holdout.players)
    candidates = generate_candidates(readings.values(), candidate_filter, recommender.k)
    labels = Hits.from_lists(candidates, holdout.to_csr(recommender.scope.size)).is_hit
    has_positive = labels.any(axis=1)
    is_sampled = labels | (rng.random(candidates.shape) < NEGATIVE_SAMPLE_RATE)
    is_example = is_sampled & has_positive[:, None] & (candidates >= 0)
    example_targets = np.where(is_example, candidates, np.int32(-1))
    feature_names = tuple(readings)
    examples = RankerExamples(
        feature_names=feature_names,
        features=build_feature_matrix(readings, feature_names, example_targets),
        labels=labels[is_example],
        list_lengths=is_example.sum(axis=1)[has_positive],
    )
    return LabeledCandidates(examples, holdout.label_actions.select_last(1).day[has_positive])


def merge_examples(batches: Sequence[LabeledCandidates], cutoff_day: int) -> RankerExamples | None:
    """Concatenate the lists in `batches` whose labels are known on `cutoff_day`.

    Return None if there are fewer than `MIN_TRAINING_LISTS` of them.
    """
    list_masks = [batch.label_day <= cutoff_day for batch in batches]
    if sum(mask.sum() for mask in list_masks) < MIN_TRAINING_LISTS:
        return None
    masked_examples = [
        (batch.examples, mask) for batch, mask in zip(batches, list_masks, strict=True)
    ]
    # Batches can differ in their features: a purchase model exists only after the first purchase.
    feature_names = tuple(
        dict.fromkeys(name for batch in batches for name in batch.examples.feature_names)
    )
    list_lengths = np.concatenate(
        [examples.list_lengths[mask] for examples, mask in masked_examples]
    )
    features = np.full((len(feature_names), list_lengths.sum()), MISSING_VALUE)
    labels = np.empty(list_lengths.sum(), bool)
    start = 0
    for examples, list_mask in masked_examples:
        candidate_mask = np.repeat(list_mask, examples.list_lengths)
        end = start + int(candidate_mask.sum())
        feature_rows = [feature_names.index(name) for name in examples.feature_names]
        features[feature_rows, start:end] = examples.features[:, candidate_mask]
        labels[start:end] = examples.labels[candidate_mask]
        start = end
    return RankerExamples(feature_names, features, labels, list_lengths)
