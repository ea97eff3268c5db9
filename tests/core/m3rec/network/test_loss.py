from dataclasses import replace

import numpy as np
import pytest
import torch

from m3rec_core.evaluation.labels import NextDayLabels
from m3rec_core.m3rec.multi_task_dataset import MultiTaskDataset
from m3rec_core.m3rec.network.loss import compute_loss
from tests.support.m3rec_data import PLAYERS, TASKS


@pytest.mark.parametrize("task", TASKS)
def test_compute_loss_matches_scored_log_probabilities(trained_model, task):
    dataset = MultiTaskDataset(PLAYERS, TASKS, trained_model.config)
    task_index = list(TASKS).index(task)
    baskets = dataset.task_datasets[task_index].day_baskets
    cutoff_day = int(dataset.schedule.days[5])
    examples = NextDayLabels(baskets, PLAYERS.first_day, window_days=1).find_baskets(cutoff_day)
    batch = dataset.task_datasets[task_index].build_batch(
        cutoff_day, examples, np.random.default_rng(0)
    )

    with torch.no_grad():
        loss = float(compute_loss(batch, trained_model.network(task_index, batch.inputs)))

    popularity = [task_dataset.get_popularity(cutoff_day) for task_dataset in dataset.task_datasets]
    model_at_cutoff = replace(trained_model, popularity=tuple(popularity))
    players = PLAYERS.take_rows(baskets.row[examples]).select_until(cutoff_day)
    scores = model_at_cutoff.score_players(players, task)
    log_probabilities = scores.gather_scores(batch.labels.target[:, None])
    assert loss == pytest.approx(-log_probabilities.mean(), abs=1e-4)
