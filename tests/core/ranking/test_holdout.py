from m3rec_core.ranking.holdout import HoldoutLabels
from tests.support.ranking_data import build_catalog, build_players, build_recommender


def test_holdout_labels_are_next_active_day_without_owned_targets():
    downloads = [(0, 0, 5), (0, 0, 11), (0, 1, 12), (0, 2, 12), (0, 3, 13), (1, 0, 61), (2, 7, 11)]
    at_run_date = build_players(3, download=downloads)
    at_cutoff = at_run_date.select_until(10)
    rules = build_recommender("download", at_cutoff, build_catalog(4)).rules
    holdout = HoldoutLabels.from_players(at_cutoff, at_run_date, rules, max_players=9)
    assert holdout.players.player.tolist() == [0, 2]
    assert holdout.to_csr(4).tolil().rows.tolist() == [[1, 2], [7]]
