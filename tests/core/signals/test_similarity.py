import pytest

from m3rec_core.signals.similarity import CooccurrenceSignal, EaseSignal
from tests.support.ranking_data import fit_signal, generate_random_game, read_dense_scores


@pytest.mark.parametrize(
    ("signal_type", "reading_name"),
    [
        (CooccurrenceSignal, "cooccurrence"),
        (CooccurrenceSignal, "transition"),
        (EaseSignal, "ease"),
    ],
)
def test_similarity_signal_prefers_items_of_similar_players(signal_type, reading_name):
    players, catalog = generate_random_game(seed=1, player_count=300, plays_per_player=6)
    signal = fit_signal(signal_type, "play", players, catalog)
    even_player_scores = read_dense_scores(signal, players)[reading_name][0::2]
    assert even_player_scores[:, 0::2].mean() > 2 * even_player_scores[:, 1::2].mean()
