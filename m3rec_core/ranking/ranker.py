"""The learned ranker: a softmax over each list's candidates.

The first stage is a linear model of the features' logarithms. It combines the features
multiplicatively, and needs only a few hundred lists to train. LightGBM then fits its residuals.
"""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.ranking.examples import RankerExamples
from m3rec_core.ranking.log_linear import LogLinearModel
from m3rec_core.ranking.trees import BoostedTrees

TREE_COUNT = 120
LIGHTGBM_PARAMETERS = {
    "learning_rate": 0.05,
    "num_leaves": 16,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.3,
    "extra_trees": True,
    "lambda_l2": 10,
    "max_bin": 63,
    "use_missing": False,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Ranker:
    """The sum of a log-linear model and boosted trees, over the features in `feature_names`."""

    feature_names: tuple[str, ...]
    linear: LogLinearModel
    trees: BoostedTrees

    @classmethod
    def fit(cls, examples: RankerExamples, seed: int) -> Ranker:
        """Train both stages on `examples`. `seed` seeds LightGBM."""
        import lightgbm

        linear = LogLinearModel.fit(examples)
        linear_logits = linear.predict(examples.features)

        def compute_gradient_and_hessian(tree_logits: Floats, _: object) -> tuple[Floats, Floats]:
            probabilities = examples.compute_softmax(linear_logits + tree_logits.astype(np.float32))
            gradient = (probabilities - examples.label_distribution) * examples.loss_weights
            hessian = probabilities * (1 - probabilities) * examples.loss_weights
            return gradient, hessian

        parameters = LIGHTGBM_PARAMETERS | {"objective": compute_gradient_and_hessian, "seed": seed}
        dataset = lightgbm.Dataset(examples.features.T, examples.labels)
        booster = lightgbm.train(parameters, dataset, TREE_COUNT)
        trees = BoostedTrees.from_lightgbm_dump(booster.dump_model())
        return cls(examples.feature_names, linear, trees)

    def predict(self, features: Floats) -> Floats:
        """Return the [candidates] logits for the [features, candidates] `features`.

        Logits are comparable only within a list.
        """
        return self.linear.predict(features) + self.trees.predict(features)

    def compute_contributions(self, features: Floats, feature_sets: Ints, set_count: int) -> Floats:
        """Return [candidates, set_count]: how much each set of features changes the logit.

        `features` is [features, candidates], and `feature_sets` holds each feature's set index.
        """
        linear_contributions = self.linear.compute_contributions(features, feature_sets, set_count)
        tree_contributions = self.trees.compute_contributions(features, feature_sets, set_count)
        return linear_contributions + tree_contributions
