"""Save and load a run's purchase models."""

from dataclasses import dataclass

from upath import UPath

from m3rec_core.purchases.count_features import ItemPriors
from m3rec_core.purchases.dnn import PurchaseDNN
from m3rec_core.purchases.estimator import PurchaseEstimator
from m3rec_core.purchases.forest import Forest
from m3rec_core.purchases.model import PurchaseModel
from m3rec_core.purchases.stacker import LogisticStacker
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.serialization import load_record, save_record


@dataclass(frozen=True)
class StackerRecord:
    """The parts of a `PurchaseModel` that are stored per model and cutoff day."""

    item_priors: ItemPriors
    stacker: LogisticStacker


def save_forest(context: RunContext, forest: Forest) -> None:
    """Write `forest`, which has the ensembles of all training cutoff days, to the run `context`."""
    save_record(_get_forest_path(context), forest)


def save_dnns(context: RunContext, dnns: dict[int, PurchaseDNN]) -> None:
    """Write `dnns`, whose keys are training cutoff days, to the run `context`."""
    for cutoff_day, dnn in dnns.items():
        save_record(_get_dnn_path(context, cutoff_day), dnn)


def save_stackers(context: RunContext, records: dict[tuple[str, int], StackerRecord]) -> None:
    """Write `records`, whose keys are (model name, cutoff day), to the run `context`."""
    for (model_name, cutoff_day), record in records.items():
        save_record(_get_stacker_path(context, model_name, cutoff_day), record)


def load_forest(context: RunContext) -> Forest:
    """Read the forest of the run `context`, with the ensembles of all training cutoff days."""
    return load_record(_get_forest_path(context), Forest)


def load_dnn(context: RunContext, cutoff_day: int) -> PurchaseDNN | None:
    """Read the DNN of the run `context` for `cutoff_day`, or return None if it has none."""
    path = _get_dnn_path(context, cutoff_day)
    return load_record(path, PurchaseDNN) if path.exists() else None


def load_estimator(context: RunContext, model_name: str, cutoff_day: int) -> PurchaseEstimator:
    """Read the estimator `model_name` of the run `context` for `cutoff_day`.

    For a day without training data, either estimator is an empty forest, which predicts 0.
    """
    if model_name == "trees":
        return load_forest(context).select_until(cutoff_day)
    return load_dnn(context, cutoff_day) or Forest(())


def load_purchase_models(context: RunContext, cutoff_day: int) -> dict[str, PurchaseModel]:
    """Read the models of the run `context` for `cutoff_day`, a day of its plan, by name.

    There are none if the game has no `purchases` section, or no purchase up to that day.
    """
    config = context.game.purchases
    if config is None:
        return {}
    models: dict[str, PurchaseModel] = {}
    for model_name in config.models:
        path = _get_stacker_path(context, model_name, cutoff_day)
        if path.exists():
            record = load_record(path, StackerRecord)
            models[model_name] = PurchaseModel(
                task=config.task,
                item_priors=record.item_priors,
                estimator=load_estimator(context, model_name, cutoff_day),
                stacker=record.stacker,
            )
    return models


def _get_forest_path(context: RunContext) -> UPath:
    return _get_model_path(context, "forest")


def _get_dnn_path(context: RunContext, cutoff_day: int) -> UPath:
    return _get_model_path(context, f"dnn-{cutoff_day}")


def _get_stacker_path(context: RunContext, model_name: str, cutoff_day: int) -> UPath:
    return _get_model_path(context, f"stacker-{model_name}-{cutoff_day}")


def _get_model_path(context: RunContext, file_stem: str) -> UPath:
    return context.create_model_directory("purchases") / f"{file_stem}.safetensors"
