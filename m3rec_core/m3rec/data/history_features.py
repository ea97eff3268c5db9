"""Frequency and recency features of each target that a player has interacted with."""

from dataclasses import dataclass

import numba
import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.m3rec.data.histories import Histories, PredictionPoints

MAX_HISTORY_ACTIONS = 512
"""Only this many of the newest actions of each stream are read."""

# The columns of one stream's features. A visit is a day with an action in the stream.
ACTION_COUNT = 0
LAST_ACTION_RECENCY = 1
VISIT_DECAYED_COUNT = 2
SHORT_TERM_COUNT = 3
LONG_TERM_COUNT = 4
ACTIONS_PER_VISIT = 5
FEATURES_PER_STREAM = 6

DECAY_PER_VISIT = 0.7
SHORT_TERM_SCALE_DAYS = 3
LONG_TERM_HALF_LIFE_DAYS = 60
HASH_MULTIPLIER_32 = 2654435761
"""The 32-bit Fibonacci hashing constant."""


@dataclass(frozen=True)
class HistoryFeatures:
    """One entry for each prediction point and each target that its player has interacted with."""

    point: Ints  # [pairs], ascending
    target: Ints  # [pairs]
    values: Floats  # [pairs, streams * FEATURES_PER_STREAM]; 0 in a stream without the target


def compute_history_features(
    histories: Histories, streams: Ints, points: PredictionPoints
) -> HistoryFeatures:
    """Summarize the actions in `streams` up to the day of each of `points`, by target."""
    starts, ends = histories.find_ranges(streams, points.row, points.day)
    starts = np.maximum(starts, ends - MAX_HISTORY_ACTIONS)
    point, target, sums = _aggregate_by_target(
        histories.actions.target, histories.actions.day, starts, ends, points.day
    )
    return HistoryFeatures(point, target, np.log1p(sums))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _aggregate_by_target(
    target: Ints, day: Ints, starts: Ints, ends: Ints, point_day: Ints
) -> tuple[Ints, Ints, Floats]:
    """Return each pair's point, target and feature sums.

    `target` and `day` are [actions], `starts` and `ends` are [points, streams] ranges of them, and
    `point_day` is [points].
    """
    max_pair_count = (ends - starts).sum()
    stream_count = starts.shape[1]
    pair_point = np.empty(max_pair_count, np.int64)
    pair_target = np.empty(max_pair_count, np.int64)
    sums = np.zeros((max_pair_count, stream_count * FEATURES_PER_STREAM), np.float32)
    # A hash table from target to pair, with linear probing. It is never cleared, because a bucket
    # that holds a pair of an earlier point counts as empty.
    buckets = np.full(4 * MAX_HISTORY_ACTIONS * stream_count, -1)
    pair_count = 0
    for point in range(len(starts)):
        first_pair = pair_count
        for stream in range(stream_count):
            offset = stream * FEATURES_PER_STREAM
            visit_day = point_day[point] + 1
            visit_count = 0
            visit_weight = 0.0
            short_term_weight = 0.0
            long_term_weight = 0.0
            for action in range(ends[point, stream] - 1, starts[point, stream] - 1, -1):
                if day[action] != visit_day:
                    visit_day = day[action]
                    visit_weight = DECAY_PER_VISIT**visit_count
                    visit_count += 1
                    age_days = point_day[point] - visit_day
                    short_term_weight = 1 / (1 + age_days / SHORT_TERM_SCALE_DAYS)
                    long_term_weight = 0.5 ** (age_days / LONG_TERM_HALF_LIFE_DAYS)

                bucket = np.uint32(target[action] * HASH_MULTIPLIER_32) * len(buckets) >> 32
                while (
                    buckets[bucket] >= first_pair and pair_target[buckets[bucket]] != target[action]
                ):
                    bucket = (bucket + 1) % len(buckets)
                if buckets[bucket] < first_pair:
                    buckets[bucket] = pair_count
                    pair_point[pair_count] = point
                    pair_target[pair_count] = target[action]
                    pair_count += 1
                pair = buckets[bucket]

                if sums[pair, offset + ACTION_COUNT] == 0:
                    sums[pair, offset + LAST_ACTION_RECENCY] = 4 * short_term_weight
                sums[pair, offset + ACTION_COUNT] += 1
                sums[pair, offset + VISIT_DECAYED_COUNT] += 2 * visit_weight
                sums[pair, offset + SHORT_TERM_COUNT] += 2 * short_term_weight
                sums[pair, offset + LONG_TERM_COUNT] += 2 * long_term_weight
            for pair in range(first_pair, pair_count):
                action_count = sums[pair, offset + ACTION_COUNT]
                sums[pair, offset + ACTIONS_PER_VISIT] = 4 * action_count / max(visit_count, 1)
    return pair_point[:pair_count], pair_target[:pair_count], sums[:pair_count]
