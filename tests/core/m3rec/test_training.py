"""Training from scratch, and fine-tuning."""

import numpy as np
import pytest
import torch

from m3rec_core.m3rec import predictions
from m3rec_core.m3rec.data import embedding_index
from m3rec_core.m3rec.network import multi_task
from m3rec_core.m3rec.training import fine_tune_model, train_model
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.game import load_game
from tests.support.m3rec_data import (
    DAY_COUNT,
    GROUP_COUNT,
    HISTORIES,
    ITEM_COUNT,
    NEXT_PLAYED_ITEMS,
    PLAYER_COUNT,
    PLAYERS,
    TASKS,
    build_players,
    create_task,
    gather_all_scores,
    generate_cyclic_histories,
    reload_model,
    select_top_targets,
    serialize_model,
)

PLAY_TASKS = {"play": create_task()}
PLAY_HISTORIES = np.array(generate_cyclic_histories(player_count=24, target_count=8, day_count=20))
PLAY_PLAYERS = build_players(PLAY_TASKS, {"play": PLAY_HISTORIES})

COMMON_PAPER_TASKS = """
  download: {events: [download], predicts: item, repeats: false}
  type: {events: [download], predicts: category, repeats: true}
  friend: {events: [friend], predicts: player, repeats: true}"""
PAPER_GAME_TASKS = {
    "cube": COMMON_PAPER_TASKS + "\n  play: {events: [play], predicts: item, repeats: true}",
    "tgame": COMMON_PAPER_TASKS,
    "ygame": COMMON_PAPER_TASKS
    + "\n  evolve: {events: [evolve], predicts: item, repeats: true}"
    + "\n  buy: {events: [buy], predicts: item, repeats: true}",
}


def predict_next_targets(model, players, task, target_count):
    """Return the most probable target of each of `players`, as a list."""
    scores = model.score_players(players, task)
    return select_top_targets(scores, len(players), target_count)[:, 0].tolist()


def test_train_model_predicts_next_item(trained_model):
    assert predict_next_targets(trained_model, PLAYERS, "play", ITEM_COUNT) == NEXT_PLAYED_ITEMS


def test_train_model_predicts_next_item_with_paper_variant():
    histories = generate_cyclic_histories(player_count=30, target_count=6, day_count=25)
    players = build_players(PLAY_TASKS, {"play": histories})
    config = M3RecConfig(paper=True, dimensions=16, window=4, learning_rate=0.02, steps=60)

    model = train_model(players, PLAY_TASKS, config, seed=0)

    expected = [(player + 25) % 6 for player in range(30)]
    assert predict_next_targets(model, players, "play", target_count=6) == expected


def test_train_model_does_not_stop_on_initial_plateau():
    config = M3RecConfig(dimensions=16, steps=200, learning_rate=0.01)

    model = train_model(PLAYERS, TASKS, config, seed=2)

    assert predict_next_targets(model, PLAYERS, "play", ITEM_COUNT) == NEXT_PLAYED_ITEMS


def test_train_model_stops_early_on_unpredictable_task(trained_model):
    step_counts = dict(zip(TASKS, trained_model.step_counts, strict=True))
    assert step_counts["friend"] < step_counts["play"]


def test_train_model_uses_sequences_of_other_tasks():
    """Each purchase is the previous day's random play, so past purchases do not predict it."""
    plays = np.random.default_rng(0).integers(ITEM_COUNT, size=(PLAYER_COUNT, DAY_COUNT + 1))
    tasks = {"buy": create_task(), "play": create_task()}
    players = build_players(tasks, {"buy": plays[:, :-1], "play": plays[:, 1:]})
    config = M3RecConfig(dimensions=8, steps=60, learning_rate=0.02, task_weights={"play": 0})

    model = train_model(players, tasks, config, seed=0)

    predicted = np.array(predict_next_targets(model, players, "buy", ITEM_COUNT))
    assert (predicted == plays[:, -1]).mean() > 0.8


def test_train_model_is_deterministic_and_ignores_later_events():
    config = M3RecConfig(dimensions=8, steps=4)
    truncated_histories = {
        task: [history[:12] for history in histories] for task, histories in HISTORIES.items()
    }
    truncated_players = build_players(TASKS, truncated_histories)

    expected = serialize_model(train_model(truncated_players, TASKS, config, seed=0))

    assert serialize_model(train_model(PLAYERS.select_until(11), TASKS, config, seed=0)) == expected
    assert serialize_model(train_model(truncated_players, TASKS, config, seed=1)) != expected


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(
    "histories",
    [
        {"play": [[]] * 3, "get": [[0, 1, 2]] * 3, "friend": [[]] * 3},
        {"play": [[0], [], [1]], "get": [[]] * 3, "friend": [[1], [], []]},
        {"play": [[]], "get": [[]], "friend": [[]]},
        {"play": [], "get": [], "friend": []},
    ],
    ids=["empty main task", "one day", "no actions", "no players"],
)
def test_train_model_accepts_empty_tasks_that_get_actions_later(histories, paper):
    players = build_players(TASKS, histories)
    config = M3RecConfig(paper=paper, dimensions=8, steps=4)

    model = reload_model(train_model(players, TASKS, config, seed=0))

    for task, task_histories in histories.items():
        trained_targets = {target for history in task_histories for target in history}
        scores = model.score_players(PLAYERS, task)
        listed = set(select_top_targets(scores, PLAYER_COUNT, PLAYER_COUNT, k=PLAYER_COUNT).ravel())
        assert trained_targets <= listed <= trained_targets | {-1, *PLAYERS.tasks[task].target}
    group_scores = model.score_groups(players, GROUP_COUNT)
    assert select_top_targets(group_scores, GROUP_COUNT, ITEM_COUNT).shape == (GROUP_COUNT, 1)
    later_scores = fine_tune_model(model, PLAYERS, seed=0).score_players(PLAYERS, "play")
    assert np.isfinite(gather_all_scores(later_scores, PLAYER_COUNT, ITEM_COUNT)).all()


@pytest.mark.parametrize("paper", ["false", "true"])
@pytest.mark.parametrize("game_name", PAPER_GAME_TASKS)
def test_train_model_supports_paper_games_from_game_file(game_name, paper, tmp_path):
    game_file = tmp_path / "game.yaml"
    game_file.write_text(
        f"game: {game_name}\n"
        "logs: logs\n"
        "warehouse: warehouse\n"
        f"tasks:{PAPER_GAME_TASKS[game_name]}\n"
        f"m3rec: {{paper: {paper}, dimensions: 8, steps: 2}}"
    )
    game = load_game(game_file)
    histories = generate_cyclic_histories(player_count=9, target_count=ITEM_COUNT, day_count=8)
    players = build_players(game.tasks, dict.fromkeys(game.tasks, histories))

    model = train_model(players, game.tasks, game.m3rec, game.seed)

    assert sorted(model.network.tables) == ["category", "item", "player"]
    assert len(model.network.towers) == len(game.tasks) + 1
    for task in game.tasks:
        scores = model.score_players(players, task)
        assert (select_top_targets(scores, len(players), ITEM_COUNT, k=3) >= 0).all()


def test_train_model_samples_and_bounds_large_vocabulary(monkeypatch):
    monkeypatch.setattr(multi_task, "MAX_DENSE_ROWS", 10)
    monkeypatch.setattr(embedding_index, "MAX_EMBEDDED_TARGETS", 30)
    monkeypatch.setattr(predictions, "SHORTLIST_SIZE", 10)
    histories = [[player] * DAY_COUNT for player in range(PLAYER_COUNT)]
    players = build_players(PLAY_TASKS, {"play": histories})
    config = M3RecConfig(dimensions=8, steps=16, negatives=4, batch_size=8, learning_rate=0.02)

    model = train_model(players, PLAY_TASKS, config, seed=0)

    table = model.network.get_table("item")
    assert table.sparse
    assert len(table.weight) == 31
    # A repeated target needs neither an embedding nor a shortlist column.
    assert predict_next_targets(model, players, "play", PLAYER_COUNT) == list(range(PLAYER_COUNT))


@pytest.fixture(scope="module")
def day_15_model():
    config = M3RecConfig(dimensions=16, steps=40, learning_rate=0.02, group_weight=0)
    return train_model(PLAY_PLAYERS.select_until(15), PLAY_TASKS, config, seed=0)


def test_fine_tune_model_moves_embeddings_to_remapped_targets(day_15_model):
    index_map = np.random.default_rng(0).permutation(12)[:8]
    players = PLAY_PLAYERS.select_until(15)
    remapped_players = build_players(PLAY_TASKS, {"play": index_map[PLAY_HISTORIES]})
    remapped_players = remapped_players.select_until(15)

    model = fine_tune_model(day_15_model.remap_targets({"item": index_map}), remapped_players, 0)

    expected = gather_all_scores(day_15_model.score_players(players, "play"), len(players), 8)
    actual = gather_all_scores(model.score_players(remapped_players, "play"), len(players), 12)
    np.testing.assert_allclose(actual[:, index_map], expected, atol=1e-4)


def test_fine_tune_model_adds_and_removes_targets(day_15_model):
    players = build_players(PLAY_TASKS, {"play": np.where(PLAY_HISTORIES == 7, 9, PLAY_HISTORIES)})
    index_map = np.array([*range(7), -1])

    model = fine_tune_model(day_15_model.remap_targets({"item": index_map}), players, seed=0)

    assert model.embedding_indexes["item"].targets.tolist() == [*range(7), 9]
    top_items = select_top_targets(model.score_players(players, "play"), len(players), 10, k=8)
    assert set(top_items.ravel()) == {*range(7), 9}


def test_fine_tune_model_later_trains_on_days_skipped_without_weight_update(day_15_model):
    frozen_model = fine_tune_model(
        day_15_model, PLAY_PLAYERS.select_until(18), seed=0, update_weights=False
    )
    assert (frozen_model.cutoff_day, frozen_model.trained_through_day) == (18, 15)
    torch.testing.assert_close(frozen_model.network.state_dict(), day_15_model.network.state_dict())

    resumed_model = fine_tune_model(frozen_model, PLAY_PLAYERS, seed=0)

    expected_model = fine_tune_model(day_15_model, PLAY_PLAYERS, seed=0)
    assert serialize_model(resumed_model) == serialize_model(expected_model)
    assert not torch.equal(
        resumed_model.network.get_tower(0).w3.weight, day_15_model.network.get_tower(0).w3.weight
    )


def test_fine_tune_model_rejects_earlier_cutoff_day(day_15_model):
    with pytest.raises(ValueError, match="future"):
        fine_tune_model(day_15_model, PLAY_PLAYERS.select_until(14), seed=0)
