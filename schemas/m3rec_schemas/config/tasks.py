"""The `tasks` section: the sequences to predict."""

from collections.abc import Mapping
from typing import Literal, get_args

from pydantic import Field

from m3rec_schemas.config.section import ConfigSection

TargetType = Literal["item", "category", "player"]
"""Tasks that predict the same type of target share one vocabulary."""

TARGET_TYPES: tuple[TargetType, ...] = get_args(TargetType)
TARGET_COLUMNS: dict[TargetType, str] = {
    "item": "item_id",
    "category": "category",
    "player": "friend_id",
}


class TaskConfig(ConfigSection):
    """A prediction task: one action sequence and one recommendation list per player."""

    events: tuple[str, ...] = Field(min_length=1)
    """The log events that make up the sequence."""
    predicts: TargetType
    """The target type, which is read from `item_id`, `category` or `friend_id`."""
    repeats: bool
    """If false, targets that the player has interacted with in this task are never recommended."""
    mutual: bool = True
    """For player tasks: whether an event makes both players friends. Set false for follows."""


def validate_task_name(key: str, task_name: str, tasks: Mapping[str, TaskConfig]) -> None:
    """Raise ValueError if `task_name`, set under the game file's `key`, is not in `tasks`."""
    if task_name not in tasks:
        raise ValueError(f"{key}: '{task_name}' is not one of the tasks: {', '.join(tasks)}")
