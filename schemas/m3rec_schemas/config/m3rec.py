"""The `m3rec` section: the graph neural network."""

from typing import Any

from pydantic import Field, NonNegativeFloat, TypeAdapter, model_validator

from m3rec_schemas.config.section import ConfigSection

PAPER_DEFAULTS = {
    "dimensions": 128,
    "window": 50,
    "learning_rate": 0.0001,
    "steps": 20_000,
    "negatives": None,
}


class M3RecConfig(ConfigSection):
    """The network's architecture and training settings."""

    paper: bool = False
    """Use the paper's exact model, with `PAPER_DEFAULTS` for the keys that are not set."""
    dimensions: int = Field(default=64, ge=1, le=1024)
    """The size of an embedding."""
    layers: int = Field(default=1, ge=1, le=8)
    """The number of gated graph layers in each task tower."""
    window: int = Field(default=20, ge=1, le=1000)
    """The number of newest actions of a sequence that form its graph."""
    learning_rate: float = Field(default=0.003, gt=0, le=1)
    batch_size: int = Field(default=128, ge=1, le=16384)
    """The number of examples per task in a training step."""
    steps: int = Field(default=1500, ge=1)
    """The maximum number of training steps for the first cutoff day, before early stopping."""
    negatives: int | None = Field(default=1024, ge=1)
    """The approximate number of targets in the sampled softmax. Null uses the full softmax."""
    task_weights: dict[str, NonNegativeFloat] = {}
    """Each task's weight in the joint loss, by default 1. A task with weight 0 is not trained."""
    group_weight: NonNegativeFloat = 1
    """The group task's weight in the joint loss."""
    actions: int = Field(default=4_000_000, ge=1)
    """Training reads random shards of players until they contain this many actions."""

    @model_validator(mode="before")
    @classmethod
    def _apply_paper_defaults(cls, data: Any) -> Any:
        if isinstance(data, dict) and TypeAdapter(bool).validate_python(data.get("paper", False)):
            return PAPER_DEFAULTS | data
        return data
