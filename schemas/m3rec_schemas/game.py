"""Load and validate a game file."""

import os
from pathlib import Path
from typing import Self

import yaml
from pydantic import Field, ValidationError, model_validator

from m3rec_schemas.config.experiments import ExperimentConfig, validate_experiments
from m3rec_schemas.config.groups import GroupConfig
from m3rec_schemas.config.logs import LogConfig
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.operations import OperationConfig
from m3rec_schemas.config.purchases import PURCHASE_MODELS, PurchaseConfig
from m3rec_schemas.config.rules import PublishConfig, TaskRules
from m3rec_schemas.config.tasks import TaskConfig, validate_task_name
from m3rec_schemas.errors import InputError

MAX_GAME_FILE_BYTES = 4_000_000


class GameConfig(LogConfig, OperationConfig):
    """All settings of one game."""

    game: str = Field(min_length=1)
    """The game's name."""
    tasks: dict[str, TaskConfig] = Field(min_length=1)
    """The tasks by name. The first is the main task."""
    purchases: PurchaseConfig | None = None
    groups: GroupConfig = GroupConfig()
    m3rec: M3RecConfig = M3RecConfig()
    rules: dict[str, TaskRules] = {}
    """The rules by task name."""
    block_events: tuple[str, ...] = ("block",)
    """Events after which `player_id` and `friend_id` are never recommended to each other."""
    top_k: int = Field(default=10, ge=1, le=200)
    """The length of a recommendation list."""
    publish: PublishConfig = PublishConfig()
    experiments: dict[str, ExperimentConfig] = {}
    """The experiments by name."""
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def main_task(self) -> str:
        """The name of the first task."""
        return next(iter(self.tasks))

    @model_validator(mode="after")
    def _validate_sections(self) -> Self:
        self._validate_task_references()
        self._validate_purchases()
        self._validate_rules()
        validate_experiments(self.experiments, self.tasks, self.purchases)
        return self

    def _validate_task_references(self) -> None:
        references = [("rules", task_name) for task_name in self.rules]
        if self.purchases:
            references.append(("purchases.task", self.purchases.task))
        references += [("m3rec.task_weights", task_name) for task_name in self.m3rec.task_weights]
        for key, task_name in references:
            validate_task_name(key, task_name, self.tasks)

    def _validate_purchases(self) -> None:
        if self.purchases and self.tasks[self.purchases.task].predicts != "item":
            raise ValueError(f"purchases.task: '{self.purchases.task}' must predict items")
        model = self.publish.model
        if model in PURCHASE_MODELS and not (self.purchases and model in self.purchases.models):
            raise ValueError(f"publish.model: '{model}' is not among purchases.models")

    def _validate_rules(self) -> None:
        for name, rules in self.rules.items():
            if (rules.per_category or rules.new_share) and self.tasks[name].predicts != "item":
                raise ValueError(f"rules.{name}: per_category and new_share are for item tasks")
            for promotion in rules.promoted:
                if promotion.rank > self.top_k:
                    raise ValueError(
                        f"rules.{name}.promoted: rank {promotion.rank} exceeds top_k {self.top_k}"
                    )


class _StringLoader(yaml.SafeLoader):
    """Loads all scalars except null as strings, which preserves the id `007` and the event `no`."""

    yaml_implicit_resolvers = {
        prefix: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for prefix, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: str | None) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' is set twice", key.start_mark
                )
            seen_keys.add(str(key.value))
        return node


def load_game(path: str | Path) -> GameConfig:
    """Load the game file at `path`, resolving relative paths against its directory.

    Raises InputError if the file is unreadable, too large or invalid.
    """
    path = Path(path)
    try:
        if path.stat().st_size > MAX_GAME_FILE_BYTES:
            raise InputError(f"{path}: the game file exceeds {MAX_GAME_FILE_BYTES:,} bytes")
        game = GameConfig.model_validate(yaml.load(path.read_bytes(), _StringLoader))
    except OSError as error:
        raise InputError(f"cannot read the game file {path}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}:\n{_format_validation_error(error)}") from None
    locations = game.model_dump(include={"logs", "catalog", "warehouse"}, exclude_none=True)
    resolved = {
        key: _resolve_location(location, path.parent) for key, location in locations.items()
    }
    return game.model_copy(update=resolved)


def _resolve_location(location: str, base_directory: Path) -> str:
    if "://" in location:
        return location
    return os.path.abspath(base_directory / os.path.expanduser(location))


def _format_validation_error(error: ValidationError) -> str:
    lines = []
    for detail in error.errors():
        key = ".".join(map(str, detail["loc"]))
        message = detail["msg"].removeprefix("Value error, ")
        lines.append(f"  {key}: {message}" if key else f"  {message}")
    return "\n".join(lines)
