"""The `experiments` section: A/B tests."""

from collections.abc import Mapping
from datetime import date
from itertools import combinations
from typing import Literal, Self

from pydantic import Field, model_validator

from m3rec_schemas.config.purchases import PURCHASE_MODELS, PurchaseConfig
from m3rec_schemas.config.section import ConfigSection, validate_date_range
from m3rec_schemas.config.tasks import TaskConfig, validate_task_name


class ArmConfig(ConfigSection):
    """A share of the players, and the model that scores their lists."""

    model: Literal["best", "ranker", "m3rec", "trees", "dnn", "popular", "history", "random", "als"]
    weight: float = Field(default=1, gt=0, le=1e9)
    """The arm's share of the players, relative to the other arms' weights."""


class FunnelConfig(ConfigSection):
    """The log event names of each funnel stage."""

    exposure: tuple[str, ...] = Field(default=("exposure",), min_length=1)
    click: tuple[str, ...] = ("click",)
    download: tuple[str, ...] = ("download",)
    entry: tuple[str, ...] = ("entry", "play")
    purchase: tuple[str, ...] = ("purchase",)


class ExperimentConfig(ConfigSection):
    """One A/B test."""

    task: str | None = None
    """The task whose lists differ; by default the main task."""
    start: date = Field(alias="from")
    """The first day on which players see their arm's lists."""
    until: date
    """The last day on which players see their arm's lists."""
    arms: dict[str, ArmConfig] = Field(min_length=2, max_length=100)
    """The arms by name. The first is the control."""
    salt: str | None = None
    """The salt of the hash that assigns players to arms; by default the experiment's name."""
    window_hours: float = Field(default=24, gt=0, le=24 * 366)
    """The attribution window: events this many hours after an exposure are attributed to it."""
    events: FunnelConfig = FunnelConfig()

    @property
    def weights(self) -> list[float]:
        """The arms' weights, in order."""
        return [arm.weight for arm in self.arms.values()]

    @model_validator(mode="after")
    def _validate_dates(self) -> Self:
        validate_date_range(self.start, self.until)
        return self


def validate_experiments(
    experiments: dict[str, ExperimentConfig],
    tasks: Mapping[str, TaskConfig],
    purchases: PurchaseConfig | None,
) -> None:
    """Raise ValueError if `experiments` conflict with `tasks`, `purchases` or each other."""
    main_task = next(iter(tasks))
    task_names = {name: experiment.task or main_task for name, experiment in experiments.items()}
    for name, task_name in task_names.items():
        validate_task_name(f"experiments.{name}.task", task_name, tasks)
        trained_models = purchases.models if purchases and purchases.task == task_name else ()
        for arm in experiments[name].arms.values():
            if arm.model in PURCHASE_MODELS and arm.model not in trained_models:
                raise ValueError(
                    f"experiments.{name}: '{arm.model}' needs `purchases` to train it "
                    f"on '{task_name}'"
                )
            if arm.model == "history" and not tasks[task_name].repeats:
                raise ValueError(f"experiments.{name}: 'history' needs repeats in '{task_name}'")
    for (first_name, first), (second_name, second) in combinations(experiments.items(), 2):
        dates_overlap = first.start <= second.until and second.start <= first.until
        if dates_overlap and task_names[first_name] == task_names[second_name]:
            raise ValueError(
                f"experiments: '{first_name}' and '{second_name}' both set the lists of "
                f"'{task_names[first_name]}' on {max(first.start, second.start)}"
            )
