"""Generate the players' events, one day at a time.

Each active player has one session per day. Sessions are simulated together in rounds: in each
round, every player who is still online takes one action.
"""

from collections.abc import Iterator

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints
from m3rec_core.simulation.items import GENRES, SHOP_CATEGORIES, ItemSampler, generate_items
from m3rec_core.simulation.population import CLAN_SIZE, generate_population

EVENT_NAMES = ("login", "download", "play", "friend", "block", "purchase", "exposure", "click")
EVENT_DTYPE = np.dtype(
    [
        ("second", "i4"),  # since midnight
        ("player", "i4"),
        ("event", "i1"),  # an index into EVENT_NAMES
        ("item", "i4"),
        ("friend", "i4"),
        ("quantity", "i4"),
        ("playtime", "i4"),  # in seconds
        ("level", "i4"),
    ]
)
"""One log row. A field without a value is -1."""

MAX_BATCH_PLAYERS = 100_000
MAX_SESSION_ROUNDS = 20
RECENT_DOWNLOAD_COUNT = 6
BITSET_BYTES = 64
SECONDS_PER_HOUR = 3600

# Sessions
WEEKEND_VISIT_FACTOR = 1.2
SESSION_CONTINUE_PROBABILITY = 0.66

# Downloads and plays
PREFERRED_GENRE_PROBABILITY = 0.75
SEQUEL_PROBABILITY = 0.3
FRIEND_DOWNLOAD_PROBABILITY = 0.15
PLAY_NEWEST_PROBABILITY = 0.45

# Friends
STRANGER_PROBABILITY = 0.15
FRIEND_OF_FRIEND_PROBABILITY = 0.25
BLOCK_PROBABILITY = 0.02

# Purchases
PREFERRED_SHOP_CATEGORY_PROBABILITY = 0.5
LEVELS_PER_SHOP_CATEGORY = 3
REPURCHASE_PROBABILITY = 0.35
UPGRADE_PROBABILITY = 0.2
SINGLE_UNIT_PROBABILITY = 0.8

# The recommendation funnel. Each probability is conditional on the previous stage.
EXPOSURE_PROBABILITY = 0.8
FUNNEL_DOWNLOAD_PROBABILITY = 0.6
FUNNEL_PLAY_PROBABILITY = 0.7
FUNNEL_PURCHASE_PROBABILITY = 0.15


class InteractionBitset:
    """An approximate set of (player, target) pairs, in `BITSET_BYTES` bytes per player.

    Targets share bits, so a new pair can appear to be present. The player then skips one action.
    """

    def __init__(self, player_count: int) -> None:
        self.bits = np.zeros((player_count, BITSET_BYTES), np.uint8)

    def add_pairs(self, players: Ints, targets: Ints) -> Bools:
        """Add each pair of `players` and `targets`, and return a mask of those that are new."""
        byte_index = targets // 8 % BITSET_BYTES
        bit_mask = (1 << (targets % 8)).astype(np.uint8)
        is_new = (self.bits[players, byte_index] & bit_mask) == 0
        np.bitwise_or.at(self.bits, (players, byte_index), bit_mask)
        return is_new


class Simulation:
    """The state of a simulated game. Its size per player does not depend on `day_count`."""

    def __init__(self, player_count: int, item_count: int, day_count: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.player_count = player_count
        self.items = generate_items(self.rng, item_count, player_count, day_count)
        self.population = generate_population(self.rng, player_count, day_count)

        # Per-player state. An index of -1 means none so far; `recent_downloads` is newest first.
        self.downloaded = InteractionBitset(player_count)
        self.contacted = InteractionBitset(player_count)  # befriended or blocked
        self.recent_downloads = np.full((player_count, RECENT_DOWNLOAD_COUNT), -1, np.int32)
        self.latest_friend = np.full(player_count, -1, np.int32)
        self.latest_purchase = np.full(player_count, -1, np.int32)
        self.play_count = np.zeros(player_count, np.int32)
        self.second_of_day = np.zeros(player_count, np.int32)

        # The state of the current day and batch.
        self.day = 0
        self.sampler = ItemSampler.from_items(self.items, self.day)
        self.batch_events: list[np.ndarray] = []

    def simulate_day(
        self, day: int, is_weekend: bool, click_multipliers: Floats | None = None
    ) -> Iterator[np.ndarray]:
        """Yield the events of `day`, in batches of at most `MAX_BATCH_PLAYERS` players.

        Each batch is an `EVENT_DTYPE` array in time order. Days must be simulated in order.

        Args:
            day: The index of the day.
            is_weekend: Whether visit probabilities are scaled by `WEEKEND_VISIT_FACTOR`.
            click_multipliers: [players], a factor on each player's click probability. If it is
                None, no player is shown a recommendation.
        """
        self.day = day
        self.sampler = ItemSampler.from_items(self.items, day)
        active_players = self._sample_active_players(is_weekend)
        for start in range(0, len(active_players), MAX_BATCH_PLAYERS):
            self.batch_events = []
            players = active_players[start : start + MAX_BATCH_PLAYERS]
            self._simulate_sessions(players, click_multipliers)
            events = np.concatenate(self.batch_events)
            yield events[np.argsort(events["second"], kind="stable")]

    def _sample_active_players(self, is_weekend: bool) -> Ints:
        """Return the players who have a session on the current day, including all who join."""
        population = self.population
        is_retained = (population.join_day <= self.day) & (self.day < population.churn_day)
        visit_factor = WEEKEND_VISIT_FACTOR if is_weekend else 1
        is_visiting = self.rng.random(self.player_count) < (
            population.visit_probability * visit_factor
        )
        return np.flatnonzero((is_retained & is_visiting) | (population.join_day == self.day))

    def _simulate_sessions(self, players: Ints, click_multipliers: Floats | None) -> None:
        # The longest possible session that starts at 19:00 still ends before midnight.
        start_hour = self.rng.triangular(left=0, mode=17, right=19, size=len(players))
        self.second_of_day[players] = start_hour * SECONDS_PER_HOUR
        self._record_events("login", players, level=self._compute_levels(players))
        if click_multipliers is not None:
            is_exposed = self._sample_mask(players, EXPOSURE_PROBABILITY)
            self._simulate_funnel(players[is_exposed], click_multipliers)
        for _ in range(MAX_SESSION_ROUNDS):
            self._simulate_round(players)
            players = players[self._sample_mask(players, SESSION_CONTINUE_PROBABILITY)]
            if not len(players):
                break

    def _simulate_round(self, players: Ints) -> None:
        """Sample one action for each of `players`, and simulate it."""
        simulators = (  # in the column order of `action_cdf`
            self._simulate_downloads,
            self._simulate_plays,
            self._simulate_contacts,
            self._simulate_purchases,
        )
        quantiles = self.rng.random((len(players), 1))
        actions = (quantiles > self.population.action_cdf[players]).sum(axis=1)
        for action, simulate_action in enumerate(simulators):
            acting_players = players[actions == action]
            if len(acting_players):
                simulate_action(acting_players)

    def _simulate_downloads(self, players: Ints) -> None:
        """Download a random map, the sequel of the last download, or a friend's last download."""
        latest_downloads = self.recent_downloads[players, 0]
        friends = self.latest_friend[players]
        sequels = self._get_successors(latest_downloads)
        friend_downloads = np.where(friends >= 0, self.recent_downloads[friends, 0], -1)
        items = self._sample_maps(players)
        items = self._substitute_items(items, sequels, SEQUEL_PROBABILITY)
        items = self._substitute_items(items, friend_downloads, FRIEND_DOWNLOAD_PROBABILITY)
        self._download_items(players, items)

    def _simulate_plays(self, players: Ints) -> None:
        """Play a recent download. A player without any downloads a map instead."""
        recency_rank = self.rng.geometric(PLAY_NEWEST_PROBABILITY, len(players))
        items = self.recent_downloads[players, np.minimum(recency_rank, RECENT_DOWNLOAD_COUNT) - 1]
        items = np.where(items >= 0, items, self.recent_downloads[players, 0])
        has_item = items >= 0
        self._play_items(players[has_item], items[has_item])
        self._simulate_downloads(players[~has_item])

    def _simulate_contacts(self, players: Ints) -> None:
        """Befriend or block a player who has joined and has not been contacted before."""
        contacts = self._sample_contacts(players)
        is_eligible = (contacts != players) & (self.population.join_day[contacts] <= self.day)
        players = players[is_eligible]
        contacts = contacts[is_eligible]

        is_new = self.contacted.add_pairs(players, contacts)
        is_new &= self.contacted.add_pairs(contacts, players)
        players = players[is_new]
        contacts = contacts[is_new]

        is_blocked = self._sample_mask(players, BLOCK_PROBABILITY)
        self._record_events("block", players[is_blocked], friend=contacts[is_blocked])
        self._add_friends(players[~is_blocked], contacts[~is_blocked])

    def _simulate_purchases(self, players: Ints) -> None:
        """Buy a random shop item, the last purchase again, or its upgrade."""
        level_tier = self._compute_levels(players) // LEVELS_PER_SHOP_CATEGORY
        level_categories = len(GENRES) + level_tier % len(SHOP_CATEGORIES)
        categories = np.where(
            self._sample_mask(players, PREFERRED_SHOP_CATEGORY_PROBABILITY),
            self.population.preferred_shop_category[players],
            level_categories,
        )
        latest_purchases = self.latest_purchase[players]
        upgrades = self._get_successors(latest_purchases)
        items = self.sampler.sample_items(self.rng, categories)
        items = self._substitute_items(items, latest_purchases, REPURCHASE_PROBABILITY)
        items = self._substitute_items(items, upgrades, UPGRADE_PROBABILITY)
        self.latest_purchase[players] = items
        quantities = self.rng.geometric(SINGLE_UNIT_PROBABILITY, len(items))
        self._record_events("purchase", players, item=items, quantity=quantities)

    def _simulate_funnel(self, players: Ints, click_multipliers: Floats) -> None:
        """Show each of `players` one map, then sample a click, download, play and purchase."""
        items = self._sample_maps(players)
        self._record_events("exposure", players, item=items)
        click_probability = self.population.click_probability[players] * click_multipliers[players]
        in_funnel = self._sample_mask(players, click_probability)
        self._record_events("click", players[in_funnel], item=items[in_funnel])
        in_funnel &= self._sample_mask(players, FUNNEL_DOWNLOAD_PROBABILITY)
        self._download_items(players[in_funnel], items[in_funnel])
        in_funnel &= self._sample_mask(players, FUNNEL_PLAY_PROBABILITY)
        self._play_items(players[in_funnel], items[in_funnel])
        in_funnel &= self._sample_mask(players, FUNNEL_PURCHASE_PROBABILITY)
        self._record_events("purchase", players[in_funnel], item=items[in_funnel], quantity=1)

    def _download_items(self, players: Ints, items: Ints) -> None:
        """Record a download of each of `items` that its player has not downloaded before."""
        is_new = self.downloaded.add_pairs(players, items)
        players = players[is_new]
        items = items[is_new]
        older_downloads = self.recent_downloads[players, :-1]
        self.recent_downloads[players] = np.column_stack([items, older_downloads])
        self._record_events("download", players, item=items)

    def _play_items(self, players: Ints, items: Ints) -> None:
        self.play_count[players] += 1
        playtime_seconds = self.rng.integers(30, 600, len(players))
        levels = self._compute_levels(players)
        self._record_events("play", players, item=items, playtime=playtime_seconds, level=levels)
        self.second_of_day[players] += playtime_seconds

    def _add_friends(self, players: Ints, friends: Ints) -> None:
        self.latest_friend[players] = friends
        self.latest_friend[friends] = players
        self._record_events("friend", players, friend=friends)

    def _sample_maps(self, players: Ints) -> Ints:
        """Return one available map for each of `players`, usually of a preferred genre."""
        preference_index = self.rng.integers(2, size=len(players))
        preferred_genres = self.population.preferred_genres[players, preference_index]
        random_genres = self.rng.integers(len(GENRES), size=len(players))
        is_preferred = self._sample_mask(players, PREFERRED_GENRE_PROBABILITY)
        genres = np.where(is_preferred, preferred_genres, random_genres)
        return self.sampler.sample_items(self.rng, genres)

    def _sample_contacts(self, players: Ints) -> Ints:
        """Return a clan member, a stranger or a friend of a friend for each of `players`."""
        # Squaring skews the choice to the first members of a clan, which become its hubs.
        member_index = (self.rng.random(len(players)) ** 2 * CLAN_SIZE).astype(int)
        clan_members = players - players % CLAN_SIZE + member_index

        is_stranger = self._sample_mask(players, STRANGER_PROBABILITY)
        strangers = self.rng.integers(self.player_count, size=len(players))
        contacts = np.where(is_stranger, strangers, clan_members)

        friends = self.latest_friend[players]
        is_via_friend = self._sample_mask(players, FRIEND_OF_FRIEND_PROBABILITY) & (friends >= 0)
        contacts = np.where(is_via_friend, self.latest_friend[friends], contacts)
        return contacts % self.player_count  # the last clan can be incomplete

    def _substitute_items(self, items: Ints, substitutes: Ints, probability: float) -> Ints:
        """Return `items`, each replaced with `probability` by its substitute if it is available."""
        is_available = (substitutes >= 0) & (self.sampler.weights[substitutes] > 0)
        return np.where(self._sample_mask(items, probability) & is_available, substitutes, items)

    def _get_successors(self, items: Ints) -> Ints:
        return np.where(items >= 0, self.items.successor[items], -1)

    def _compute_levels(self, players: Ints) -> Ints:
        return 1 + np.sqrt(self.play_count[players]).astype(np.int32)

    def _sample_mask(self, rows: Ints, probability: float | Floats) -> Bools:
        """Return a mask that selects each of `rows` with `probability`."""
        return self.rng.random(len(rows)) < probability

    def _record_events(self, event_name: str, players: Ints, **fields: Ints | int) -> None:
        """Advance the time of each of `players`, and append an event with `fields` to the batch."""
        self.second_of_day[players] += self.rng.integers(2, 60, len(players), np.int32)
        events = np.full(len(players), -1, EVENT_DTYPE)
        events["second"] = self.second_of_day[players]
        events["player"] = players
        events["event"] = EVENT_NAMES.index(event_name)
        for field_name, values in fields.items():
            events[field_name] = values
        self.batch_events.append(events)
