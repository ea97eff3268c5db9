import numpy as np
import torch
from torch.testing import assert_close

from m3rec_core.m3rec.trainer import Trainer
from tests.support.m3rec_data import (
    build_paper_dataset,
    create_seeded_network,
    create_task,
    generate_random_histories,
)
from tests.support.paper_reference import compute_states_and_loss


def test_train_step_of_paper_variant_is_adam_on_weighted_sum_of_losses():
    tasks = {"main": create_task(), "play": create_task(), "type": create_task("category")}
    histories = {
        "main": generate_random_histories(6, target_count=6, max_length=12),
        # Two items occur only in the main task, and are still in this task's softmax.
        "play": generate_random_histories(6, target_count=4, max_length=12),
        "type": generate_random_histories(6, target_count=6, max_length=12, seed=2),
    }
    task_weights = {"main": 1, "play": 0.3, "type": 2}
    learning_rate = 0.01
    dataset = build_paper_dataset(histories, tasks, task_weights=task_weights, group_weight=0)
    trainer = Trainer(create_seeded_network(dataset), dataset.variant, learning_rate)
    reference_network = create_seeded_network(dataset)
    reference_optimizer = torch.optim.Adam(reference_network.parameters(), learning_rate)

    for batches in dataset.iter_steps(None, [3, 3, 3], np.random.default_rng(0)):
        trainer.train_step(batches)
        for task_index, name in enumerate(tasks):
            _, loss = compute_states_and_loss(
                reference_network, task_index, histories[name], dataset.config.window
            )
            (task_weights[name] * loss).backward()
        reference_optimizer.step()
        reference_optimizer.zero_grad()

    weights = trainer.finish_training().state_dict()
    assert_close(weights, reference_network.state_dict(), atol=1e-3, rtol=0)
