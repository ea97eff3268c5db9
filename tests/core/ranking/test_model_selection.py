import numpy as np

from m3rec_core.ranking.model_selection import ModelSelection, select_model


def select_from_means(player_count=400, **mean_ndcg):
    """Run `select_model` on noisy per-player NDCG whose means are exactly `mean_ndcg`."""
    rng = np.random.default_rng(0)
    ndcg_by_model = {}
    for model, mean in mean_ndcg.items():
        noise = rng.normal(0, 0.2, player_count)
        ndcg_by_model[model] = noise - noise.mean() + mean
    return select_model(ndcg_by_model, preferred_model="ranker", baselines=("history", "popular"))


def test_select_model_returns_best_model_with_its_gain():
    selection = select_from_means(history=0.3, popular=0.2, m3rec=0.5, ranker=0.4)
    assert selection.model == "m3rec"
    assert "400 players, with NDCG 0.5000: +0.2000 ± " in selection.why
    assert "against the baseline history" in selection.why


def test_select_model_rejects_ranker_more_than_one_standard_error_below_baseline():
    assert select_from_means(history=0.2, popular=0.3, ranker=0.27).model == "popular"


def test_select_model_prefers_ranker_within_one_standard_error():
    assert select_from_means(history=0.2, popular=0.3, ranker=0.295).model == "ranker"


def test_select_model_returns_first_baseline_for_too_few_players():
    selection = select_from_means(player_count=49, history=0.1, popular=0.2, ranker=0.9)
    assert selection.model == "history"
    assert "requires at least 50" in selection.why


def test_apply_override_replaces_selection_only_with_an_available_model():
    selection = ModelSelection("ranker", "Best.")
    available_models = ["ranker", "m3rec"]
    assert selection.apply_override("trees", available_models) == selection
    expected = ModelSelection("m3rec", "Set by publish.model. The backtest selected ranker: Best.")
    assert selection.apply_override("m3rec", available_models) == expected
