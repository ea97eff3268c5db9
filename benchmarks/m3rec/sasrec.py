"""RecTools' SASRec. `peers.py` runs this script in the peer's own environment."""

import json
import sys
import time
from collections.abc import Callable

import pandas as pd
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

MAX_FULL_SOFTMAX_ITEMS = 10_000
PRECISIONS = {"fp32": "32-true", "bf16": "bf16-mixed"}


class ThroughputCallback(Callback):
    """Counts the targets in the loss after the first batch, and stops after `max_seconds`."""

    def __init__(self, max_seconds: float) -> None:
        self.max_seconds = max_seconds
        self.start_time: float | None = None
        self.elapsed_seconds = 0.0
        self.target_count = 0

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_index) -> None:
        if self.start_time is None:
            self.start_time = time.perf_counter()
            return
        self.elapsed_seconds = time.perf_counter() - self.start_time
        self.target_count += int((batch["y"] != 0).sum())
        trainer.should_stop = self.elapsed_seconds > self.max_seconds


def load_dataset(path: str) -> Dataset:
    """Read the RecBole interaction file at `path`."""
    actions = pd.read_csv(
        path,
        sep="\t",
        names=["user_id", "item_id", "datetime"],
        header=0,
        dtype={"user_id": str, "item_id": str},
        keep_default_na=False,
    )
    times = pd.to_datetime(actions.datetime, unit="s")
    return Dataset.construct(actions.assign(weight=1.0, datetime=times))


def train_sasrec(
    dataset: Dataset, seconds: float, precision: str
) -> tuple[SASRecModel, ThroughputCallback]:
    """Train on `dataset` for `seconds`. `precision` is a key of `PRECISIONS`."""
    seed_everything(0, verbose=False)
    trainer = Trainer(
        accelerator="cpu",
        precision=PRECISIONS[precision],
        max_epochs=10_000,
        callbacks=[ThroughputCallback(seconds)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    max_history_length = int(dataset.interactions.df.groupby("user_id").size().max())
    model = SASRecModel(
        n_factors=128,
        session_max_len=min(50, max_history_length - 1),
        loss="sampled_softmax" if dataset.item_id_map.size > MAX_FULL_SOFTMAX_ITEMS else "softmax",
        n_negatives=32,
        epochs=10_000,
        get_trainer_func=lambda: trainer,
    ).fit(dataset)
    return model, model.fit_trainer.callbacks[0]


def measure_speeds(paths: list[str], seconds: float) -> list[dict[str, float]]:
    """Return the targets trained per second over `seconds`, for each of `paths` and precision."""
    speeds = []
    for path in paths:
        dataset = load_dataset(path)
        speed_by_precision = {}
        for precision in PRECISIONS:
            _, throughput = train_sasrec(dataset, seconds, precision)
            speed_by_precision[precision] = throughput.target_count / throughput.elapsed_seconds
        speeds.append(speed_by_precision)
    return speeds


def generate_lists(paths: list[str], seconds: float, players: list[str], repeats: bool) -> list:
    """Train on `paths[0]` for `seconds`; return the elapsed seconds and the lists of `players`.

    `repeats=False` excludes the items in a player's history.
    """
    dataset = load_dataset(paths[0])
    model, throughput = train_sasrec(dataset, seconds, "fp32")
    rows = model.recommend(players, dataset, 10, not repeats, on_unsupported_targets="ignore")
    return [(throughput.elapsed_seconds, rows.groupby("user_id").item_id.agg(list).to_dict())]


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
