"""The `purchases` section: next-purchase models."""

from typing import Literal, get_args

from pydantic import Field

from m3rec_schemas.config.section import ConfigSection

PurchaseModelName = Literal["trees", "dnn"]
PURCHASE_MODELS: tuple[PurchaseModelName, ...] = get_args(PurchaseModelName)


class PurchaseConfig(ConfigSection):
    """The purchase task, and the models that are trained on it."""

    task: str
    """The name of a task that predicts items."""
    models: tuple[PurchaseModelName, ...] = Field(default=("trees",), min_length=1)
    """The models to train."""
    batches: int = Field(default=30, ge=2, le=300)
    """The maximum number of minibatches. A game with few purchases gets fewer."""
    batch_players: int = Field(default=10_000, ge=10, le=200_000)
    """The maximum number of paying players in a minibatch, and of its samples."""
    batch_trees: int = Field(default=20, ge=1, le=200)
    """The number of trees that each minibatch adds to the forest."""
    dnn_units: int = Field(default=2048, ge=1, le=8192)
    """The width of each of the network's two hidden layers."""
    listed: int = Field(default=10, ge=1, le=200)
    """The number of items per player and model in `purchase_probabilities`."""
