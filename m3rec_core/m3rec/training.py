"""Train a model from scratch up to a cutoff day, or fine-tune one to a later cutoff day."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import torch

from m3rec_core.m3rec.data.batches import TrainingBatch
from m3rec_core.m3rec.data.cutoff_schedule import CutoffSchedule
from m3rec_core.m3rec.data.embedding_index import OOV_INDEX
from m3rec_core.m3rec.model import M3Rec
from m3rec_core.m3rec.multi_task_dataset import MultiTaskDataset
from m3rec_core.m3rec.network.multi_task import MultiTaskNetwork, format_table_weight_name
from m3rec_core.m3rec.trainer import Trainer
from m3rec_core.m3rec.weight_tracking import UPDATE_INTERVAL_STEPS
from m3rec_core.players import Players
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TaskConfig

MAX_EVALUATIONS = 30
MAX_STALLED_EVALUATIONS = 3
"""A task stops when its holdout loss has not improved in this many evaluations."""
MIN_LOSS_IMPROVEMENT = 1e-3
MIN_STEPS_BEFORE_STOPPING = 96
"""Earlier, a flat loss can mean only that the embeddings are still near their initial values."""
FINE_TUNING_STEP_FRACTION = 0.15
"""Fine-tuning on one label window of new days takes this fraction of the initial step counts."""

log = logging.getLogger(__name__)


def train_model(
    players: Players, tasks: dict[str, TaskConfig], config: M3RecConfig, seed: int
) -> M3Rec:
    """Train a model for `tasks` from scratch, up to the cutoff day of `players`.

    The last half of a label window is the holdout for early stopping, and the model is then
    fine-tuned on it. The same arguments, including `config` and `seed`, give the same model.
    """
    label_window_days = CutoffSchedule.from_players(players).label_window_days
    split_day = players.cutoff_day - math.ceil(label_window_days / 2)
    # The groups may not exist yet on `split_day`, so the current assignments are kept.
    training_players = replace(players.select_until(split_day), memberships=players.memberships)
    dataset = MultiTaskDataset(training_players, tasks, config)
    with _seed_generators(seed, split_day) as rng:
        holdout_schedule = CutoffSchedule(np.array([split_day]), label_window_days)
        holdout_batches = [
            task_dataset.build_holdout_batches(split_day, rng)
            for task_dataset in dataset.build_task_datasets(players, holdout_schedule)
        ]
        trainer = Trainer(create_network(dataset), dataset.variant, config.learning_rate)
        step_counts = _train_with_early_stopping(trainer, dataset, holdout_batches, rng)
    log.debug("M3Rec training steps by task: %s", dict(zip(tasks, step_counts, strict=True)))
    model = assemble_model(dataset, trainer.finish_training(), split_day, step_counts)
    return fine_tune_model(model, players, seed)


def fine_tune_model(
    model: M3Rec, players: Players, seed: int, update_weights: bool = True
) -> M3Rec:
    """Return `model` at the cutoff day of `players`, fine-tuned with `seed`.

    The number of steps is proportional to the days after `model.trained_through_day`, up to one
    label window. With `update_weights=False`, only the targets and their popularity are updated.
    """
    if model.cutoff_day > players.cutoff_day:
        raise ValueError(
            f"model.cutoff_day {model.cutoff_day} is after players.cutoff_day "
            f"{players.cutoff_day}: fine-tuning would leak future events; use an earlier model"
        )
    dataset = MultiTaskDataset(players, model.tasks, model.config)
    new_days = players.cutoff_day - model.trained_through_day
    step_fraction = min(new_days / dataset.schedule.label_window_days, 1)
    step_fraction *= FINE_TUNING_STEP_FRACTION
    with _seed_generators(seed, players.cutoff_day) as rng:
        network = _warm_start_network(dataset, model)
        if not update_weights or new_days == 0:
            return assemble_model(dataset, network, model.trained_through_day, model.step_counts)
        learning_rate = model.config.learning_rate * dataset.variant.fine_tuning_rate_scale
        trainer = Trainer(network, dataset.variant, learning_rate)
        step_limits = [math.ceil(step_count * step_fraction) for step_count in model.step_counts]
        for batches in dataset.iter_steps(model.trained_through_day, step_limits, rng):
            trainer.train_step(batches)
    return assemble_model(dataset, trainer.finish_training(), players.cutoff_day, model.step_counts)


def create_network(dataset: MultiTaskDataset) -> MultiTaskNetwork:
    """Return a randomly initialized network for the tasks and targets of `dataset`."""
    table_sizes = {
        target_type: len(index) for target_type, index in dataset.embedding_indexes.items()
    }
    return dataset.variant.create_network(dataset.specs, table_sizes, dataset.config)


def assemble_model(
    dataset: MultiTaskDataset,
    network: MultiTaskNetwork,
    trained_through_day: int,
    step_counts: tuple[int, ...],
) -> M3Rec:
    """Return a model with `network` on the CPU, and the targets and popularity of `dataset`.

    `trained_through_day` and `step_counts` are the fields of `M3Rec`.
    """
    return M3Rec(
        config=dataset.config,
        tasks=dataset.tasks,
        cutoff_day=dataset.players.cutoff_day,
        trained_through_day=trained_through_day,
        step_counts=step_counts,
        embedding_indexes=dataset.embedding_indexes,
        popularity=tuple(task_dataset.latest_popularity for task_dataset in dataset.task_datasets),
        network=network.cpu().eval(),
    )


def _train_with_early_stopping(
    trainer: Trainer,
    dataset: MultiTaskDataset,
    holdout_batches: list[list[TrainingBatch]],
    rng: np.random.Generator,
) -> tuple[int, ...]:
    """Train each task until its loss on its `holdout_batches` stalls; return the step counts."""
    interval_steps = _compute_evaluation_interval(dataset)
    max_steps = min(dataset.config.steps, MAX_EVALUATIONS * interval_steps)
    step_limits = [max_steps] * len(dataset.tasks)
    holdout_losses: list[list[float]] = [[] for _ in dataset.tasks]
    for batches in dataset.iter_steps(None, step_limits, rng):
        trainer.train_step(batches)
        if trainer.step_count % interval_steps != 0:
            continue
        for task_index, losses in enumerate(holdout_losses):
            if trainer.step_count < step_limits[task_index]:
                losses.append(trainer.evaluate_loss(task_index, holdout_batches[task_index]))
                if _should_stop_early(losses, trainer.step_count):
                    step_limits[task_index] = trainer.step_count
    return tuple(step_limits)


def _compute_evaluation_interval(dataset: MultiTaskDataset) -> int:
    """Return the steps between evaluations: half an epoch, or less under a small step budget."""
    example_count = max(task_dataset.example_count for task_dataset in dataset.task_datasets)
    epoch_steps = example_count / dataset.config.batch_size
    interval_steps = min(epoch_steps / 2, dataset.config.steps / MAX_EVALUATIONS)
    # An evaluation reads the tracked weights, so it must directly follow an update of them.
    return UPDATE_INTERVAL_STEPS * max(math.ceil(interval_steps / UPDATE_INTERVAL_STEPS), 2)


def _should_stop_early(losses: list[float], step_count: int) -> bool:
    if step_count < MIN_STEPS_BEFORE_STOPPING or len(losses) <= MAX_STALLED_EVALUATIONS:
        return False
    best_recent_loss = min(losses[-MAX_STALLED_EVALUATIONS:])
    best_earlier_loss = min(losses[:-MAX_STALLED_EVALUATIONS])
    return best_recent_loss > best_earlier_loss - MIN_LOSS_IMPROVEMENT


def _warm_start_network(dataset: MultiTaskDataset, source: M3Rec) -> MultiTaskNetwork:
    """Return a network for `dataset` with the weights of `source`.

    Each embedding moves to its target's new row. A new target's embedding is random.
    """
    network = create_network(dataset)
    weights = source.network.state_dict()
    for target_type, index in dataset.embedding_indexes.items():
        source_rows = source.embedding_indexes[target_type].find_rows(index.targets)
        shared_targets = np.flatnonzero(source_rows != OOV_INDEX)
        old_rows = np.append(OOV_INDEX, source_rows[shared_targets])
        new_rows = np.append(OOV_INDEX, shared_targets + 1)
        weight_name = format_table_weight_name(target_type)
        table = network.state_dict()[weight_name]
        table[new_rows] = weights[weight_name][old_rows].to(table)
        weights[weight_name] = table
    network.load_state_dict(weights)
    return network


@contextmanager
def _seed_generators(seed: int, day: int) -> Iterator[np.random.Generator]:
    """Yield a NumPy generator for `seed` and `day`.

    Within the context, torch is seeded too, and it creates tensors on a GPU if there is one.
    """
    rng = np.random.default_rng([seed, day % 2**32])
    device = torch.device("cuda") if torch.cuda.is_available() else nullcontext()
    with torch.random.fork_rng(), device:
        torch.manual_seed(rng.integers(2**63))
        yield rng
