"""The weights that training returns: those of the last step, or a moving average."""

import copy
from abc import ABC, abstractmethod

import torch

from m3rec_core.m3rec.network.multi_task import MultiTaskNetwork

UPDATE_INTERVAL_STEPS = 4
AVERAGED_STEP_FRACTION = 0.25
"""The moving average spans about this fraction of the steps taken so far."""


class WeightTracker(ABC):
    """Follows `training_network` during training, and provides the resulting network."""

    def __init__(self, training_network: MultiTaskNetwork) -> None:
        self.training_network = training_network

    @abstractmethod
    def get_network(self) -> MultiTaskNetwork:
        """Return the network with the resulting weights, as of the last update."""

    @abstractmethod
    def update_weights(self, step_count: int) -> None:
        """Record the weights after `step_count` steps. Call every `UPDATE_INTERVAL_STEPS` steps."""


class LastWeights(WeightTracker):
    """The result is the training network itself, as in the paper."""

    def get_network(self) -> MultiTaskNetwork:
        return self.training_network

    def update_weights(self, step_count: int) -> None:
        """Do nothing: the optimizer updates the result in place."""


class AveragedWeights(WeightTracker):
    """The result is a moving average of the training network's weights."""

    def __init__(self, training_network: MultiTaskNetwork) -> None:
        super().__init__(training_network)
        self._averaged_network = copy.deepcopy(training_network).eval()
        self._parameter_pairs = list(
            zip(self._averaged_network.parameters(), training_network.parameters(), strict=True)
        )

    def get_network(self) -> MultiTaskNetwork:
        return self._averaged_network

    @torch.no_grad()
    def update_weights(self, step_count: int) -> None:
        update_rate = min(UPDATE_INTERVAL_STEPS / (AVERAGED_STEP_FRACTION * step_count), 1)
        for average, current in self._parameter_pairs:
            average.lerp_(current, update_rate)
