"""The stacker's features that are counted from past baskets: per item, per player and per pair."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Floats, Ints, select_largest
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.decay import accumulate_popularity, compute_decay
from m3rec_core.data.time_series import Sequences
from m3rec_core.features.transforms import compute_log_odds

MAX_BEST_SELLERS = 256
ITEM_FEATURE_COUNT = 5
PLAYER_FEATURE_COUNT = 9
PAIR_FEATURE_COUNT = 9

LONG_TERM_HALF_LIFE_DAYS = 120
RECENT_HALF_LIFE_DAYS = 30
TREND_HALF_LIFE_DAYS = 7
PAIR_HALF_LIFE_DAYS = 60
HALF_LIFE_BASKETS = 2
"""A half-life in the player's own baskets, which is independent of their purchase frequency."""
PRIOR_BASKETS = 3
"""A player's purchase rates are smoothed with this many baskets of the average player."""


@dataclass(frozen=True)
class ItemPriors:
    """The sales statistics of each item at one cutoff day."""

    basket_share: Floats  # [items]: the share of recent baskets that contain the item
    features: Floats  # [items, ITEM_FEATURE_COUNT]; the first is the log odds of `basket_share`
    best_sellers: Ints  # the items scored for every player, in addition to those they have bought

    @classmethod
    def from_purchases(cls, purchases: Sequences, item_count: int) -> ItemPriors:
        """Compute the statistics of `item_count` items from the non-empty `purchases`."""
        pairs = purchases.pairs
        baskets = Baskets.from_days(purchases)
        age_days = baskets.day.max() - baskets.day
        visit_items = pairs.target.repeat(pairs.visits)
        visit_age_days = age_days[baskets.visit_basket]

        def count_sales(half_life_days: float) -> Floats:
            counts = np.zeros(item_count)
            return accumulate_popularity(counts, visit_items, visit_age_days, half_life_days)

        def estimate_share(half_life_days: float, prior: Floats | float, strength: float) -> Floats:
            basket_count = compute_decay(age_days, half_life_days).astype(float).sum()
            return _smooth_mean(count_sales(half_life_days), basket_count, prior, strength)

        long_term_share = estimate_share(LONG_TERM_HALF_LIFE_DAYS, prior=0.5, strength=1)
        recent_share = estimate_share(RECENT_HALF_LIFE_DAYS, prior=long_term_share, strength=5)
        trend_share = estimate_share(TREND_HALF_LIFE_DAYS, prior=recent_share, strength=5)
        recent_sales = count_sales(RECENT_HALF_LIFE_DAYS)
        repeat_share, first_purchase_share = _estimate_conditional_shares(
            baskets, age_days, recent_sales, long_term_share
        )
        shares = [recent_share, long_term_share, trend_share, repeat_share, first_purchase_share]
        return cls(
            basket_share=recent_share,
            features=compute_log_odds(np.column_stack(shares)),
            best_sellers=select_largest(recent_sales, MAX_BEST_SELLERS),
        )


def compute_player_features(baskets: Baskets, cutoff_day: int) -> Floats:
    """Return the [players, PLAYER_FEATURE_COUNT] features of the daily `baskets` at `cutoff_day`.

    They describe how much each player buys, and how much of it is new to them. The first is the
    amount by which smoothing lowers the log rate of an item that the player has never bought.
    """
    pairs = baskets.actions.pairs
    basket_counts = np.diff(baskets.player_offsets)
    basket_sizes = np.bincount(baskets.visit_basket, minlength=len(baskets))
    new_item_counts = np.bincount(baskets.visit_basket[pairs.first_visit], minlength=len(baskets))

    weights = compute_decay(baskets.baskets_ago, HALF_LIFE_BASKETS)
    item_total = baskets.sum_by_player(weights * basket_sizes)
    mean_size = _smooth_mean(item_total, baskets.sum_by_player(weights), prior=1, strength=0.5)

    # Every item of a first basket is new, so it carries no information on the share of new items.
    first_baskets = baskets.player_offsets[:-1][basket_counts > 0]
    weights[first_baskets] = 0
    new_item_total = baskets.sum_by_player(weights * new_item_counts)
    repeat_item_total = baskets.sum_by_player(weights * (basket_sizes - new_item_counts))
    mean_new_items = _smooth_mean(
        new_item_total, baskets.sum_by_player(weights), prior=mean_size / 2, strength=1
    )

    is_last_basket = baskets.baskets_ago == 0
    days_since_last_basket = baskets.sum_by_player(is_last_basket * (cutoff_day - baskets.day))
    distinct_item_counts = np.diff(pairs.offsets)
    features = [
        np.log1p(basket_counts / PRIOR_BASKETS),
        np.ones(len(basket_counts)),  # the intercept
        basket_counts == 0,
        basket_counts == 1,
        np.log(mean_size),
        np.log(mean_new_items),
        np.log((repeat_item_total + 2) / (new_item_total + 2)),
        np.log1p(days_since_last_basket),
        np.log1p(distinct_item_counts),
    ]
    return np.array(features, np.float32).T


def compute_pair_features(baskets: Baskets, item_priors: ItemPriors, cutoff_day: int) -> Floats:
    """Return the [pairs, PAIR_FEATURE_COUNT] features of the pairs in `baskets` at `cutoff_day`.

    They describe how often and how recently the player bought the item. The first is the log odds
    of the player's undecayed purchase rate, smoothed toward the item's share in `item_priors`.
    """
    pairs = baskets.actions.pairs
    prior = item_priors.basket_share[pairs.target]

    def compute_rate_log_odds(basket_weights: Floats, strength: float) -> Floats:
        purchase_counts = pairs.sum_by_pair(basket_weights[baskets.visit_basket])
        basket_counts = baskets.sum_by_player(basket_weights)[pairs.row]
        return compute_log_odds(_smooth_mean(purchase_counts, basket_counts, prior, strength))

    decay_by_day = compute_decay(cutoff_day - baskets.day, PAIR_HALF_LIFE_DAYS)
    decay_by_basket = compute_decay(baskets.baskets_ago, HALF_LIFE_BASKETS)
    baskets_since_first = pairs.active_days_ago[pairs.first_visit]
    baskets_since_last = pairs.active_days_ago[pairs.last_visit]
    days_since_last = cutoff_day - pairs.day[pairs.last_visit]
    features = [
        compute_rate_log_odds(np.ones(len(baskets)), strength=PRIOR_BASKETS),
        compute_rate_log_odds(decay_by_day, strength=1),
        compute_rate_log_odds(decay_by_basket, strength=1),
        np.log(pairs.visits),
        pairs.visits == 1,
        baskets_since_last == 0,
        np.log1p(baskets_since_last),
        np.log1p(days_since_last),
        np.log(pairs.visits / (baskets_since_first + 1)),
    ]
    return np.array(features, np.float32).T


def _estimate_conditional_shares(
    baskets: Baskets, age_days: Ints, recent_sales: Floats, long_term_share: Floats
) -> tuple[Floats, Floats]:
    """Return each item's share of the recent baskets of its earlier buyers, and of all others.

    `age_days` is [baskets]. `recent_sales`, `long_term_share` and both results are [items].
    """
    pairs = baskets.actions.pairs
    item_count = len(recent_sales)
    weights = compute_decay(age_days, RECENT_HALF_LIFE_DAYS).astype(float)
    cumulative_weights = np.cumsum(weights)
    first_basket = baskets.visit_basket[pairs.first_visit]  # [pairs]: of the item
    last_basket = first_basket + baskets.baskets_ago[first_basket]  # [pairs]: of the player
    later_weights = cumulative_weights[last_basket] - cumulative_weights[first_basket]

    buyer_baskets = np.bincount(pairs.target, later_weights, item_count).astype(float)
    other_baskets = weights.sum() - buyer_baskets
    first_sales = np.bincount(pairs.target, weights[first_basket], item_count).astype(float)
    repeat_sales = recent_sales - first_sales
    pooled_share = _smooth_mean(repeat_sales.sum(), buyer_baskets.sum(), prior=0.5, strength=1)
    return (
        _smooth_mean(repeat_sales, buyer_baskets, prior=pooled_share, strength=20),
        _smooth_mean(first_sales, other_baskets, prior=long_term_share, strength=5),
    )


def _smooth_mean(total: Floats, count: Floats, prior: Floats | float, strength: float) -> Floats:
    """Return `total` / `count` after adding `strength` pseudo-observations of `prior`."""
    return (total + strength * prior) / (count + strength)
