import numpy as np

from m3rec_core.signals.social import ContactsSignal, FriendsSignal
from tests.support.ranking_data import build_catalog, build_players, fit_signal, read_dense_scores

PLAYERS = build_players(4, friend=[(0, 1, 99), (1, 2, 99), (3, 0, 99)])


def test_friends_signal_scores_friends_of_friends():
    signal = fit_signal(FriendsSignal, "friend", PLAYERS, build_catalog(0))
    scores = read_dense_scores(signal, PLAYERS)["friend_favorites"]
    assert np.flatnonzero(scores[0]).tolist() == [0, 2]


def test_contacts_signal_scores_incoming_contacts():
    signal = fit_signal(ContactsSignal, "friend", PLAYERS, build_catalog(0))
    scores = read_dense_scores(signal, PLAYERS)["incoming_contacts_60d[friend]"]
    assert np.flatnonzero(scores[0]).tolist() == [3]
