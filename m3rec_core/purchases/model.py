"""A complete purchase model, which scores players at one cutoff day."""

from dataclasses import dataclass

from m3rec_core.players import Players
from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.estimator import PurchaseEstimator
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.stacker import LogisticStacker
from m3rec_core.purchases.stacking_features import StackingFeatures
from m3rec_core.scores import SparseScores


@dataclass(frozen=True)
class PurchaseModel:
    """An estimator, the item priors, and the stacker that combines them."""

    task: str
    item_priors: ItemPriors
    estimator: PurchaseEstimator
    stacker: LogisticStacker

    @classmethod
    def from_own_rates(cls, task: str, item_priors: ItemPriors) -> PurchaseModel:
        """Return the baseline of each player's rates in `task`, smoothed toward `item_priors`."""
        return cls(task, item_priors, Forest(()), LogisticStacker.from_own_rates())

    def score_players(self, players: Players) -> SparseScores:
        """Return the [players, items] probabilities of a purchase on the next purchase day.

        They are conditional on there being such a day. Each of `players` has a probability for
        every best seller, and for every item that they have bought.
        """
        features = StackingFeatures.from_players(
            players, self.task, self.item_priors, self.estimator
        )
        return SparseScores(self.stacker.predict(features))
