import pytest

from m3rec_core.signals.history import HistorySignal
from tests.support.ranking_data import build_catalog, build_players, fit_signal, read_dense_scores


@pytest.mark.parametrize(("popular_item", "other_item"), [(0, 1), (1, 0)])
def test_history_signal_breaks_ties_by_popularity(popular_item, other_item):
    players = build_players(2, play=[(0, 0, 99), (0, 1, 99), (1, popular_item, 99)])
    signal = fit_signal(HistorySignal, "play", players, build_catalog(2))
    scores = read_dense_scores(signal, players)["history"]
    assert scores[0, popular_item] > scores[0, other_item]
