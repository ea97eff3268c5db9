"""RecBole's SRGNN. `peers.py` runs this script in the peer's own environment."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.data.interaction import Interaction
from recbole.model.sequential_recommender import SRGNN
from recbole.utils import init_seed

PADDING_ITEM = 0


class SRGNNTrainer:
    """Trains SRGNN on the RecBole interaction file at `path`."""

    def __init__(self, path: str, dimensions: int, window_length: int, batch_size: int) -> None:
        directory = Path(path).parent
        settings = {
            "data_path": str(directory.parent),
            "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
            "eval_args": {"split": {"RS": [1.0, 0.0, 0.0]}, "order": "TO", "group_by": "none"},
            "train_neg_sample_args": None,
            "embedding_size": dimensions,
            "MAX_ITEM_LIST_LENGTH": window_length,
            "train_batch_size": batch_size,
            "use_gpu": False,
        }
        config = Config("SRGNN", directory.name, config_dict=settings)
        init_seed(0, reproducibility=False)
        self.window_length = window_length
        self.dataset = create_dataset(config)
        self.batches = data_preparation(config, self.dataset)[0]
        self.model = SRGNN(config, self.batches.dataset)
        self.optimizer = torch.optim.Adam(self.model.parameters(), config["learning_rate"])

    def iter_epoch_steps(self) -> Iterator[int]:
        """Take one epoch's steps as RecBole's trainer does, and yield each one's target count."""
        for batch in self.batches:
            self.optimizer.zero_grad()
            self.model.calculate_loss(batch).backward()
            self.optimizer.step()
            yield len(batch)

    @torch.no_grad()
    def recommend_items(
        self, histories: dict[str, list[str]], repeats: bool
    ) -> dict[str, list[str]]:
        """Return 10 items per player of `histories`. `repeats=False` excludes those in it."""
        sequences = [
            self.dataset.token2id("item_id", items).tolist() for items in histories.values()
        ]
        windows = [sequence[-self.window_length :] for sequence in sequences]
        padded = [
            window + [PADDING_ITEM] * (self.window_length - len(window)) for window in windows
        ]
        lengths = torch.tensor([len(window) for window in windows])
        batch = Interaction({"item_id_list": torch.tensor(padded), "item_length": lengths})
        scores = self.model.full_sort_predict(batch)
        scores[:, PADDING_ITEM] = -torch.inf
        if not repeats:
            for player_scores, sequence in zip(scores, sequences, strict=True):
                player_scores[sequence] = -torch.inf
        top_items = self.dataset.id2token("item_id", scores.topk(10).indices.numpy())
        return dict(zip(histories, top_items.tolist(), strict=True))


def measure_speeds(paths: list[str], seconds: float) -> list[dict[str, float]]:
    """Return the targets trained per second on each of `paths`, over `seconds` or one epoch."""
    return [{"fp32": _measure_speed(path, seconds)} for path in paths]


def generate_lists(paths: list[str], seconds: float, players: list[str], repeats: bool) -> list:
    """Train on `paths[0]` for `seconds`; return each epoch's elapsed seconds and lists.

    The lists are those of `players`. `repeats=False` excludes the items in a player's history.
    """
    actions = pd.read_csv(paths[0], sep="\t", names=["player", "item", "time"], header=0, dtype=str)
    histories = actions[actions.player.isin(players)].groupby("player").item.agg(list).to_dict()
    trainer = SRGNNTrainer(paths[0], dimensions=64, window_length=20, batch_size=256)
    epochs = []
    elapsed_seconds = 0.0
    while elapsed_seconds < seconds:
        start_time = time.perf_counter()
        for _ in trainer.iter_epoch_steps():
            pass
        elapsed_seconds += time.perf_counter() - start_time
        epochs.append((elapsed_seconds, trainer.recommend_items(histories, repeats)))
    return epochs


def _measure_speed(path: str, seconds: float) -> float:
    steps = SRGNNTrainer(path, dimensions=128, window_length=50, batch_size=512).iter_epoch_steps()
    next(steps)  # an untimed warm-up step
    start_time = time.perf_counter()
    target_count = 0
    for batch_target_count in steps:
        target_count += batch_target_count
        if time.perf_counter() - start_time >= seconds:
            break
    return target_count / (time.perf_counter() - start_time)


def main() -> None:
    """Call the function that the JSON on stdin names, and print its result as JSON."""
    function_name, paths, options = json.load(sys.stdin)
    functions: dict[str, Callable] = {
        "measure_speeds": measure_speeds,
        "generate_lists": generate_lists,
    }
    print(json.dumps(functions[function_name](paths, **options)))


if __name__ == "__main__":
    main()
