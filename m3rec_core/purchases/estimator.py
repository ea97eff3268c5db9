"""What the forest and the DNN have in common: their schema and their prediction interface."""

from dataclasses import dataclass, replace
from typing import Protocol

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.features.vectors import FeatureSchema
from m3rec_core.players import Players


@dataclass(frozen=True)
class EstimatorSchema:
    """An estimator's inputs and outputs, and the last day of its training data."""

    training_cutoff_day: int
    features: FeatureSchema
    items: Ints  # [outputs]: the item that each output predicts

    def remap_indices(self, series_map: Ints, item_map: Ints) -> EstimatorSchema | None:
        """Return this schema in another run's indices, or None if one that it uses has none.

        `series_map` and `item_map` hold the other run's index of each series and item, or -1.
        """
        series_indices = series_map[self.features.series_indices]
        items = item_map[self.items]
        if min(series_indices.min(), items.min()) < 0:
            return None
        features = replace(self.features, series_indices=series_indices)
        return replace(self, features=features, items=items)


class PurchaseEstimator(Protocol):
    """A model of next purchases that reads feature vectors. The stacker corrects its output."""

    def predict(self, players: Players, items: Ints) -> tuple[Floats, Floats]:
        """Return the [players, items] probabilities of `items`, and their [items] base rates.

        A base rate is the probability for the average training sample. Both are 0 for an item that
        the estimator was not trained on.
        """
