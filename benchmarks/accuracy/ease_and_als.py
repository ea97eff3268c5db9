"""Build lists with RecTools' EASE and implicit's ALS.

`peers.py` runs this script in the peers' environment. It reads the arguments of `main` as a JSON
array from stdin, and prints the result as JSON.
"""

import json
import sys

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from rectools.dataset import Dataset
from rectools.models import EASEModel, ImplicitALSWrapperModel
from threadpoolctl import threadpool_limits

MAX_TARGETS = 4000
"""EASE inverts a dense [targets, targets] matrix."""
LIST_LENGTH = 11
"""One more than is evaluated, because a player task removes the player from their own list."""
HALF_LIVES_DAYS = (60, 10_000)
EASE_REGULARIZATIONS = (50, 500)
ALS_FACTOR_COUNTS = (16, 64)


def build_dataset(actions: pd.DataFrame, half_life_days: float) -> Dataset:
    """Return the (player, target) pairs of `actions`, weighted with `half_life_days`."""
    age_days = (actions.time.max() - actions.time).dt.days
    actions = actions.assign(weight=0.5 ** (age_days / half_life_days))
    top_targets = actions.groupby("target").weight.sum().nlargest(MAX_TARGETS).index
    pairs = actions[actions.target.isin(top_targets)].groupby(["player", "target"], as_index=False)
    pairs = pairs.agg(weight=("weight", "sum"), datetime=("time", "max"))
    pairs = pairs.rename(columns={"player": "user_id", "target": "item_id"})
    return Dataset.construct(pairs.assign(weight=np.log1p(pairs.weight) + 1e-6))


def fit_and_recommend(model, dataset: Dataset, player_ids: list[str], repeats: bool) -> dict:
    """Fit `model` on `dataset`, and return its list for each of `player_ids` that it knows."""
    rows = model.fit(dataset).recommend(
        player_ids,
        dataset,
        k=LIST_LENGTH,
        filter_viewed=not repeats,
        on_unsupported_targets="ignore",
    )
    return rows.groupby("user_id").item_id.agg(list).to_dict()


def main(actions_path: str, player_ids: list[str], repeats: bool) -> dict:
    """Return, by peer name, the lists of `player_ids` for each hyperparameter setting."""
    actions = pd.read_csv(actions_path, dtype=str, keep_default_na=False)
    actions["time"] = pd.to_datetime(actions.time, format="ISO8601").dt.tz_localize(None)
    trials: dict[str, list] = {"ease": [], "als": []}
    for half_life_days in HALF_LIVES_DAYS:
        dataset = build_dataset(actions, half_life_days)
        for regularization in EASE_REGULARIZATIONS:
            model = EASEModel(regularization=regularization)
            trials["ease"].append(fit_and_recommend(model, dataset, player_ids, repeats))
        for factor_count in ALS_FACTOR_COUNTS:
            with threadpool_limits(1, "blas"):  # implicit runs its own threads, and asks for this.
                als = AlternatingLeastSquares(
                    factor_count, regularization=10, alpha=10, random_state=0
                )
                model = ImplicitALSWrapperModel(als)
                trials["als"].append(fit_and_recommend(model, dataset, player_ids, repeats))
    return trials


if __name__ == "__main__":
    print(json.dumps(main(*json.load(sys.stdin))))
