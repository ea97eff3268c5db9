"""Build the rows of `purchase_probabilities`."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter, Scores
from m3rec_schemas.game import GameConfig


def build_excluded_items(players: Players, item_count: int, game: GameConfig) -> csr_array:
    """Return [players, item_count], positive for the items that `players` cannot buy again.

    The matrix is empty if the purchase task of `game` has repeats.
    """
    assert game.purchases
    task = game.purchases.task
    if game.tasks[task].repeats:
        return csr_array((len(players), item_count), dtype=np.float32)
    return players.tasks[task].to_csr(item_count)


def build_probability_rows(
    model_name: str,
    scores: Scores,
    players: Players,
    player_ids: pa.Array,
    items: Vocabulary,
    game: GameConfig,
) -> pa.Table:
    """Return each player's most probable items, without `run_date` and `run_id`.

    Args:
        model_name: The value of the `model` column.
        scores: That model's purchase probabilities for `players`.
        players: One batch of players.
        player_ids: [players], their ids in the logs.
        items: The item vocabulary.
        game: Its `purchases.listed` is the number of rows per player.
    """
    assert game.purchases
    candidate_filter = CandidateFilter.from_exclusions(
        build_excluded_items(players, len(items), game)
    )
    top_items = scores.select_top_k(game.purchases.listed, candidate_filter)
    rows, positions = np.nonzero(top_items >= 0)
    return pa.table(
        {
            "player_id": player_ids.take(rows),
            "item_id": items.ids.take(top_items[rows, positions]),
            "model": pa.repeat(model_name, len(rows)),
            "rank": (positions + 1).astype(np.int32),
            "probability": scores.gather_scores(top_items)[rows, positions].astype(float),
            "has_paid": players.tasks[game.purchases.task].lengths[rows] > 0,
        }
    )
