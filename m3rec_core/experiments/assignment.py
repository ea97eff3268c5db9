"""Deterministic assignment of players to experiment arms."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

import numpy as np

from m3rec_core.data.arrays import Ints


def assign_arms(player_ids: Iterable[str], salt: str, weights: Sequence[float]) -> Ints:
    """Return the [players] arm indices, which depend only on `player_ids`, `salt` and `weights`.

    The first four bytes of SHA-256("salt:player_id") map a player to [0, 1). The arms partition
    that range in order, in proportion to `weights`. A game backend can compute the same index.
    """
    digest_prefixes = b"".join(
        sha256(f"{salt}:{player_id}".encode()).digest()[:4] for player_id in player_ids
    )
    hash_fractions = np.frombuffer(digest_prefixes, ">u4") / 2**32
    arm_boundaries = np.cumsum(weights)[:-1] / sum(weights)
    return np.searchsorted(arm_boundaries, hash_fractions, side="right")
