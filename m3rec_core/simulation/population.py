"""The simulated players, and the attributes that they keep throughout a simulation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.simulation.items import GENRES, SHOP_CATEGORIES

CLAN_SIZE = 32
"""Consecutive player indices form a clan, whose members share a genre and befriend each other."""
INITIAL_PLAYER_SHARE = 0.45
"""The share of players who join on day 0. The join days of the others are uniform."""


class PlayerType(NamedTuple):
    """The parameters of one type of player. The last four are the weights of their actions."""

    share: float  # of all players
    visit_probability: float  # per day
    mean_lifetime_days: float
    payer_share: float  # the share of this type that can make purchases
    download: float
    play: float
    befriend: float
    buy: float


PLAYER_TYPES = {
    "casual": PlayerType(0.45, 0.20, 45, 0.08, download=2, play=5, befriend=0.3, buy=0.8),
    "explorer": PlayerType(0.20, 0.40, 70, 0.15, download=5, play=4, befriend=0.4, buy=0.8),
    "social": PlayerType(0.17, 0.45, 100, 0.25, download=2, play=5, befriend=2.0, buy=1.0),
    "grinder": PlayerType(0.12, 0.70, 150, 0.30, download=1, play=9, befriend=0.3, buy=1.0),
    "spender": PlayerType(0.06, 0.55, 150, 1.00, download=2, play=5, befriend=0.6, buy=2.0),
}


@dataclass(frozen=True)
class Population:
    """The attributes of all players, as [players] arrays unless noted."""

    join_day: Ints
    churn_day: Ints  # the first day on which the player no longer visits
    visit_probability: Floats  # per day
    action_cdf: Floats  # [players, 4]: cumulative probabilities of download, play, befriend and buy
    preferred_genres: Ints  # [players, 2]: the clan's genre, and the player's own
    preferred_shop_category: Ints  # an index into CATEGORIES
    click_probability: Floats  # per exposure to a recommendation


def generate_population(rng: Generator, player_count: int, day_count: int) -> Population:
    """Return `player_count` random players who join within `day_count` days."""
    type_shares = [player_type.share for player_type in PLAYER_TYPES.values()]
    type_index = rng.choice(len(PLAYER_TYPES), player_count, p=type_shares)
    parameters = np.array(list(PLAYER_TYPES.values()), np.float32)[type_index]
    _, visit_probability, mean_lifetime_days, payer_share, *action_weights = parameters.T

    is_payer = rng.random(player_count) < payer_share
    action_weights[-1][~is_payer] = 0  # the weight of `buy`
    cumulative_weights = np.cumsum(action_weights, axis=0).T

    is_initial = rng.random(player_count) < INITIAL_PLAYER_SHARE
    join_day = np.where(is_initial, 0, rng.integers(day_count, size=player_count))
    join_day[0] = 0  # so that day 0 always has events

    clan = np.arange(player_count) // CLAN_SIZE
    clan_genre = rng.integers(len(GENRES), size=clan[-1] + 1)[clan]
    player_genre = rng.integers(len(GENRES), size=player_count)
    return Population(
        join_day=join_day,
        churn_day=join_day + rng.geometric(1 / mean_lifetime_days),
        visit_probability=visit_probability * rng.lognormal(0, 0.4, player_count),
        action_cdf=cumulative_weights / cumulative_weights[:, -1:],
        preferred_genres=np.stack([clan_genre, player_genre], axis=1).astype(np.int8),
        preferred_shop_category=(len(GENRES) + type_index % len(SHOP_CATEGORIES)).astype(np.int8),
        click_probability=rng.beta(2, 8, player_count),
    )
