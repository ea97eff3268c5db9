"""Train, save and load the M3Rec model of each of a run's cutoff days."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from upath import UPath

from m3rec_core.data.arrays import Ints
from m3rec_core.m3rec.checkpoint import M3RecCheckpoint
from m3rec_core.m3rec.model import M3Rec
from m3rec_core.m3rec.training import fine_tune_model, train_model
from m3rec_core.players import Players
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.storage.serialization import load_record, save_record
from m3rec_schemas.config.tasks import TargetType


def train_m3rec_model(
    context: RunContext, players: Players, warm_start_models: Iterable[M3Rec | None]
) -> M3Rec:
    """Return the model of the run `context` at the cutoff day of `players`.

    Of the `warm_start_models` that are not None, the one trained through the latest day is
    fine-tuned; a tie goes to the first. If there is none, the model is trained from scratch.
    """
    game = context.game
    available_models = [model for model in warm_start_models if model is not None]
    if not available_models:
        return train_model(players, game.tasks, game.m3rec, game.seed)
    newest_model = max(available_models, key=lambda model: model.trained_through_day)
    return fine_tune_model(newest_model, players, game.seed, update_weights=context.retrain)


def save_m3rec_model(context: RunContext, model: M3Rec) -> None:
    """Write `model` to the directory of the run `context`, under its cutoff day."""
    save_record(_get_model_path(context, model.cutoff_day), M3RecCheckpoint.from_model(model))


def load_m3rec_model(context: RunContext, cutoff_day: int) -> M3Rec:
    """Read the model that the run `context` saved for `cutoff_day`."""
    return load_record(_get_model_path(context, cutoff_day), M3RecCheckpoint).to_model()


@dataclass(frozen=True)
class ParentM3RecLoader:
    """Loads the models of `context.parent`, remapped to the vocabularies of `context`."""

    context: RunContext

    def load_model(self, cutoff_day: int) -> M3Rec | None:
        """Return the parent run's last model up to `cutoff_day`, or None if there is none."""
        parent = self.context.parent
        if parent is None:
            return None
        eligible_days = [
            day for day in RunPlan.load_from_run(parent).cutoff_days if day <= cutoff_day
        ]
        if not eligible_days:
            return None
        return load_m3rec_model(parent, eligible_days[-1]).remap_targets(self._index_maps)

    @cached_property
    def _index_maps(self) -> dict[TargetType, Ints]:
        """By target type: the index in this run of each of the parent run's targets, or -1."""
        assert self.context.parent is not None
        vocabularies = load_vocabularies(self.context)
        return {
            target_type: vocabularies[target_type].find_indices(parent_vocabulary.ids)
            for target_type, parent_vocabulary in load_vocabularies(self.context.parent).items()
        }


def _get_model_path(context: RunContext, cutoff_day: int) -> UPath:
    return context.create_model_directory("m3rec") / f"{cutoff_day}.safetensors"
