"""The simulated catalog, and the distribution from which players choose items on each day."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from m3rec_core.data.arrays import Floats, Ints

GENRES = ("racing", "puzzle", "parkour", "shooter", "survival", "horror", "sandbox", "party")
"""The categories of maps, which players download and play."""
SHOP_CATEGORIES = ("gems", "booster", "outfit", "pass")
"""The categories of shop items, which players buy."""
CATEGORIES = GENRES + SHOP_CATEGORIES
MAX_DAY = np.iinfo(np.int32).max
"""The `last_day` of an item that is never retired."""

MAX_SHOP_ITEMS = 200
SEASONAL_PROBABILITY = 0.05
TRENDING_PROBABILITY = 0.1
PLAYER_CREATED_PROBABILITY = 0.3
PRICES = (0.99, 1.99, 4.99, 9.99, 19.99)
PRICE_PROBABILITIES = (0.3, 0.3, 0.2, 0.15, 0.05)

RELEASE_BOOST = 6
RELEASE_DECAY_DAYS = 7
TREND_BOOST = 8
TREND_DECAY_DAYS = 4


@dataclass(frozen=True)
class SimulatedItems:
    """The attributes of all items, as [items] arrays sorted by category. Maps come first."""

    category: Ints  # an index into CATEGORIES
    quality: Floats
    price: Floats
    release_day: Ints
    last_day: Ints  # the last day on which the item is available
    trend_day: Ints  # the day of a spike in its popularity, or -MAX_DAY
    successor: Ints  # an item of the same category that players tend to choose next
    creator: Ints  # a player index, or -1 for the studio

    def compute_weights(self, day: int) -> Floats:
        """Return the [items] sampling weights on `day`. An unavailable item has weight 0."""
        release_boost = RELEASE_BOOST * np.exp(-np.abs(day - self.release_day) / RELEASE_DECAY_DAYS)
        trend_boost = TREND_BOOST * np.exp(-np.abs(day - self.trend_day) / TREND_DECAY_DAYS)
        is_available = (self.release_day <= day) & (day <= self.last_day)
        return self.quality * (1 + release_boost + trend_boost) * is_available


@dataclass(frozen=True)
class ItemSampler:
    """Samples the items of a category in proportion to their weights on one day."""

    weights: Floats  # [items]
    cumulative_weights: Floats  # [items + 1]
    category_offsets: Ints  # [categories + 1]

    @classmethod
    def from_items(cls, items: SimulatedItems, day: int) -> ItemSampler:
        """Return the sampler of `items` on `day`."""
        weights = items.compute_weights(day)
        return cls(
            weights=weights,
            cumulative_weights=np.concatenate([[0], np.cumsum(weights)]),
            category_offsets=np.searchsorted(items.category, np.arange(len(CATEGORIES) + 1)),
        )

    def sample_items(self, rng: Generator, categories: Ints) -> Ints:
        """Return one available item of each of `categories`."""
        low = self.cumulative_weights[self.category_offsets[categories]]
        high = self.cumulative_weights[self.category_offsets[categories + 1]]
        return np.searchsorted(self.cumulative_weights, rng.uniform(low, high), side="right") - 1


def generate_items(
    rng: Generator, item_count: int, player_count: int, day_count: int
) -> SimulatedItems:
    """Return `item_count` random items for `player_count` players over `day_count` days."""
    category = _assign_categories(item_count)
    category_start = np.searchsorted(category, category)
    category_size = np.bincount(category)[category]

    # The first item of each category is always available, so that no category is ever empty.
    is_permanent = category_start == np.arange(item_count)
    random_release_day = rng.integers(-2 * day_count, day_count, item_count)
    release_day = np.where(is_permanent, -day_count, random_release_day)
    is_seasonal = ~is_permanent & (rng.random(item_count) < SEASONAL_PROBABILITY)
    is_map = category < len(GENRES)
    is_player_created = is_map & (rng.random(item_count) < PLAYER_CREATED_PROBABILITY)
    quality = rng.lognormal(0, 1.1, item_count)
    price = rng.choice(PRICES, item_count, p=PRICE_PROBABILITIES)
    season_days = rng.integers(14, 60, item_count)
    is_trending = rng.random(item_count) < TRENDING_PROBABILITY
    return SimulatedItems(
        category=category,
        quality=quality,
        price=price,
        release_day=release_day,
        last_day=np.where(is_seasonal, release_day + season_days, MAX_DAY),
        trend_day=np.where(is_trending, rng.integers(0, day_count, item_count), -MAX_DAY),
        successor=category_start + rng.integers(category_size),
        creator=np.where(is_player_created, rng.integers(player_count, size=item_count), -1),
    )


def _assign_categories(item_count: int) -> Ints:
    """Return the sorted [items] categories. About one item in 8 is a shop item."""
    shop_item_count = int(np.clip(item_count // 8, len(SHOP_CATEGORIES), MAX_SHOP_ITEMS))
    map_count = item_count - shop_item_count
    genres = np.arange(map_count) * len(GENRES) // map_count
    shop_categories = np.arange(shop_item_count) * len(SHOP_CATEGORIES) // shop_item_count
    return np.concatenate([genres, len(GENRES) + shop_categories])
