"""Select the model whose lists are published."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from m3rec_core.data.arrays import Floats
from m3rec_core.evaluation.metrics import estimate_mean

MIN_BACKTEST_PLAYERS = 50


@dataclass(frozen=True)
class ModelSelection:
    """The name of the selected model, and the explanation that `runs.choices` publishes."""

    model: str
    why: str

    def apply_override(
        self, requested_model: str, available_models: Collection[str]
    ) -> ModelSelection:
        """Select `requested_model` (from `publish.model`) if it is among `available_models`."""
        if requested_model == self.model or requested_model not in available_models:
            return self
        why = f"Set by publish.model. The backtest selected {self.model}: {self.why}"
        return ModelSelection(requested_model, why)


def select_model(
    ndcg_by_model: Mapping[str, Floats], preferred_model: str, baselines: Sequence[str]
) -> ModelSelection:
    """Select the model with the highest mean NDCG, or `preferred_model` if it is close.

    Args:
        ndcg_by_model: Each model's [players] NDCG, for the same players.
        preferred_model: Selected when it is within one standard error of the best model. The
            maximum of several noisy means is biased upward, and this model combines the others.
        baselines: The models to report the gain against. The first is selected when there are
            fewer than `MIN_BACKTEST_PLAYERS` players.
    """
    player_count = min(map(len, ndcg_by_model.values()), default=0)
    if player_count < MIN_BACKTEST_PLAYERS:
        why = (
            f"The backtest had {player_count} players, and model selection requires "
            f"at least {MIN_BACKTEST_PLAYERS}."
        )
        return ModelSelection(baselines[0], why)
    mean_ndcg = {model: ndcg.mean() for model, ndcg in ndcg_by_model.items()}
    model = max(mean_ndcg, key=mean_ndcg.__getitem__)
    why = f"Best in the backtest on {player_count:,} players, with NDCG {mean_ndcg[model]:.4f}"
    if preferred_model in mean_ndcg and preferred_model != model:
        differences = ndcg_by_model[model] - ndcg_by_model[preferred_model]
        standard_error = differences.std(ddof=1) / player_count**0.5
        if differences.mean() <= standard_error:
            why = (
                f"On {player_count:,} players its NDCG of {mean_ndcg[preferred_model]:.4f} was "
                f"within a standard error of {model}'s {mean_ndcg[model]:.4f}"
            )
            model = preferred_model
    best_baseline = max(baselines, key=mean_ndcg.__getitem__)
    if model != best_baseline:
        gain = estimate_mean(ndcg_by_model[model] - ndcg_by_model[best_baseline])
        why += f": {gain.value:+.4f} ± {gain.interval:.4f} against the baseline {best_baseline}"
    return ModelSelection(model, f"{why}.")
