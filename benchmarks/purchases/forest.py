"""Compare the forest with scikit-learn's default multi-output one, on one minibatch and thread.

Both are evaluated on their own predictions, without the stacker that a run adds.
"""

import time
from dataclasses import asdict

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.purchases.retail import build_payer_holdout, compute_ndcg
from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.evaluation.metrics import estimate_mean
from m3rec_core.purchases.evaluation import PurchaseHoldout
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.tree_training import fit_trees
from m3rec_jobs.models.purchases.minibatches import MinibatchSpec
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.serialization import save_record


def compare_forests(context: RunContext, tree_count: int) -> dict:
    """Return the fit time, size and NDCG of both forests of `tree_count` trees on `context`."""
    holdout = build_payer_holdout(context)
    players = holdout.players
    minibatch = MinibatchSpec(players.cutoff_day, 0).sample_minibatch(context)
    dense_labels = minibatch.labels.toarray().astype(np.int8)
    items = minibatch.schema.items

    start_time = time.process_time()
    forest = Forest((fit_trees(minibatch, tree_count, np.random.default_rng(0)),))
    forest_seconds = time.process_time() - start_time
    start_time = time.process_time()
    classifier = ExtraTreesClassifier(tree_count, random_state=0)
    classifier.fit(minibatch.vectors, dense_labels)
    sklearn_seconds = time.process_time() - start_time

    forest_path = context.directory / "benchmark_forest.safetensors"
    save_record(forest_path, forest)
    forest_bytes = forest_path.stat().st_size
    tree_states = [estimator.tree_.__getstate__() for estimator in classifier.estimators_]
    sklearn_bytes = sum(state["nodes"].nbytes + state["values"].nbytes for state in tree_states)

    forest_probabilities, _ = forest.predict(players, items)
    forest_ndcg = _compute_output_ndcg(holdout, items, forest_probabilities)
    vectors = minibatch.schema.features.compute_player_vectors(players.daily, players.cutoff_day)
    sklearn_probabilities = np.column_stack(
        [class_probabilities[:, -1] for class_probabilities in classifier.predict_proba(vectors)]
    )
    sklearn_ndcg = _compute_output_ndcg(holdout, items, sklearn_probabilities)
    return {
        "fit_vs_sklearn": round(sklearn_seconds / forest_seconds, 1),
        "size_vs_sklearn": round(forest_bytes / sklearn_bytes, 5),
        "forest": {
            "samples_by_features": minibatch.vectors.shape,
            "fit_seconds": {"ours": round(forest_seconds, 2), "sklearn": round(sklearn_seconds, 2)},
            "bytes": {"ours": forest_bytes, "sklearn": sklearn_bytes},
            "ndcg@10": {
                "ours": round(forest_ndcg.mean(), 4),
                "sklearn": round(sklearn_ndcg.mean(), 4),
            },
            "ndcg_gain": asdict(estimate_mean(forest_ndcg - sklearn_ndcg)),
        },
    }


def _compute_output_ndcg(holdout: PurchaseHoldout, items: Ints, probabilities: Floats) -> Floats:
    """Return the [players] NDCG of `probabilities`, whose columns are those of `items`."""
    vocabulary_probabilities = np.zeros((len(holdout.players), holdout.item_count))
    vocabulary_probabilities[:, items] = probabilities
    return compute_ndcg(holdout, vocabulary_probabilities)
