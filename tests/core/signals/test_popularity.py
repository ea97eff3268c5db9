from m3rec_core.signals.popularity import PopularitySignal
from tests.support.ranking_data import build_catalog, build_players, fit_signal


def test_popularity_signal_ranks_one_recent_visit_above_three_old_visits():
    players = build_players(3, play=[(0, 0, 10), (1, 0, 10), (2, 0, 10), (0, 1, 100)])
    signal = fit_signal(PopularitySignal, "play", players, build_catalog(3))
    assert signal.recent_scores.order.tolist() == [1, 0, 2]
