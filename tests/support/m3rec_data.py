"""Small games built directly as arrays, and functions that inspect M3Rec's scores and models."""

from tempfile import TemporaryDirectory

import numpy as np
import torch
from scipy.sparse import csr_array
from upath import UPath

from m3rec_core.data.arrays import compute_offsets
from m3rec_core.data.time_series import DailySeries, GroupAssignments, Sequences
from m3rec_core.m3rec.checkpoint import M3RecCheckpoint
from m3rec_core.m3rec.multi_task_dataset import MultiTaskDataset
from m3rec_core.m3rec.training import create_network
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter
from m3rec_jobs.storage.serialization import load_record, save_record
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TaskConfig

GROUP_COUNT = 3


def create_task(predicts="item", repeats=True):
    return TaskConfig(events=("any",), predicts=predicts, repeats=repeats)


def build_daily_sequences(histories):
    """Return one action per day from day 0. `histories` holds a list of targets per player."""
    lengths = [len(history) for history in histories]
    day = np.int32([day for length in lengths for day in range(length)])
    target = np.int32([target for history in histories for target in history])
    return Sequences(compute_offsets(np.array(lengths, int)), day, target, day.astype(np.int64))


def build_players(tasks, histories):
    """Return players with the `histories` of each of `tasks`, and no received actions.

    Player i is in group i % GROUP_COUNT.
    """
    sequences = {name: build_daily_sequences(histories[name]) for name in tasks}
    player_count = len(next(iter(sequences.values())))
    rows = np.arange(player_count)
    no_actions = Sequences.create_empty(player_count)
    return Players(
        cutoff_day=int(max(actions.day.max(initial=0) for actions in sequences.values())),
        player=rows,
        first_day=np.zeros_like(rows),
        tasks=sequences,
        received={name: no_actions for name in tasks if tasks[name].predicts == "player"},
        blocks=no_actions,
        daily=DailySeries.create_empty(player_count),
        memberships=GroupAssignments(
            offsets=np.arange(player_count + 1), day=np.zeros_like(rows), group=rows % GROUP_COUNT
        ),
    )


def generate_cyclic_histories(player_count, target_count, day_count):
    """Player i has target (i + day) % `target_count` on each day, so the next one is certain."""
    return [
        [(player + day) % target_count for day in range(day_count)]
        for player in range(player_count)
    ]


def generate_random_histories(player_count, target_count, max_length, seed=0):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(max_length + 1, size=player_count)
    return [rng.integers(target_count, size=length).tolist() for length in lengths]


def build_paper_dataset(histories, tasks=None, **settings):
    """Return a small dataset with `paper: true`. By default, each of `tasks` predicts items."""
    tasks = tasks or {name: create_task() for name in histories}
    config = M3RecConfig(**{"paper": True, "dimensions": 8, "window": 9} | settings)
    return MultiTaskDataset(build_players(tasks, histories), tasks, config)


def create_seeded_network(dataset):
    torch.manual_seed(0)
    return create_network(dataset)


def build_all_prefixes_batch(dataset):
    """Return one batch with every example of the main task of a `build_paper_dataset` result."""
    task_dataset = dataset.task_datasets[0]
    examples = np.flatnonzero(task_dataset.timestamp_baskets.history_length)
    return task_dataset.build_batch(examples, np.random.default_rng(0))


def gather_all_scores(scores, row_count, target_count):
    """Return `scores` as a [row_count, target_count] array."""
    return scores.gather_scores(np.tile(np.arange(target_count), (row_count, 1)))


def select_top_targets(scores, row_count, target_count, k=1):
    """Return the [row_count, k] targets with the highest `scores`, with no target excluded."""
    candidate_filter = CandidateFilter.from_exclusions(csr_array((row_count, target_count)))
    return scores.select_top_k(k, candidate_filter)


def serialize_model(model):
    """Return the bytes of the checkpoint file of `model`."""
    with TemporaryDirectory() as directory:
        path = UPath(directory) / "model.safetensors"
        save_record(path, M3RecCheckpoint.from_model(model))
        return path.read_bytes()


def reload_model(model):
    """Return `model` after a round trip through a checkpoint file."""
    with TemporaryDirectory() as directory:
        path = UPath(directory) / "model.safetensors"
        path.write_bytes(serialize_model(model))
        return load_record(path, M3RecCheckpoint).to_model()


# The game of the `trained_model` fixture. Only its "play" task is predictable.
PLAYER_COUNT = 60
ITEM_COUNT = 12
DAY_COUNT = 20
TASKS = {
    "play": create_task(),
    "get": create_task(repeats=False),
    "friend": create_task("player", repeats=False),
}
HISTORIES = {
    "play": generate_cyclic_histories(PLAYER_COUNT, ITEM_COUNT, DAY_COUNT),
    "get": generate_random_histories(PLAYER_COUNT, ITEM_COUNT, max_length=8),
    "friend": generate_random_histories(PLAYER_COUNT, PLAYER_COUNT, max_length=DAY_COUNT),
}
PLAYERS = build_players(TASKS, HISTORIES)
NEXT_PLAYED_ITEMS = [(player + DAY_COUNT) % ITEM_COUNT for player in range(PLAYER_COUNT)]
