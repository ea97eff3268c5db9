"""Inexpensive predictors of a player's next targets: the ranker's candidates and features."""

from m3rec_core.signals.activity import ActivitySignal
from m3rec_core.signals.history import CategoryAffinitySignal, HistorySignal
from m3rec_core.signals.novelty import NoveltySignal
from m3rec_core.signals.signal import Signal
from m3rec_core.signals.similarity import CooccurrenceSignal, EaseSignal
from m3rec_core.signals.social import ContactsSignal, FriendsSignal, GroupPopularitySignal

SIGNALS: dict[str, type[Signal]] = {
    "history": HistorySignal,
    "category_affinity": CategoryAffinitySignal,
    "novelty": NoveltySignal,
    "activity": ActivitySignal,
    "cooccurrence": CooccurrenceSignal,
    "ease": EaseSignal,
    "friends": FriendsSignal,
    "contacts": ContactsSignal,
    "group": GroupPopularitySignal,
}
"""The signals by name, in the order of the ranker's features.

`PopularitySignal` is not listed: every `Recommender` has one, because it also fills short lists.
"""
