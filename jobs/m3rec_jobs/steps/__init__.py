"""The steps of a run, in order. Airflow creates a task per step, and `m3rec run` loops over them.

Each step is the module of its name in this package, with a function `run(context)`. Steps exchange
data only through the warehouse, so each can run in a separate process.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from m3rec_jobs.runs.context import RunContext


@dataclass(frozen=True)
class Step:
    """One step of the pipeline."""

    name: str
    """The name of its module, of its Airflow task and of its `--step` value."""
    dependencies: tuple[str, ...]
    """The names of the steps that must succeed before it."""
    description: str
    """Its progress line, and the documentation of its Airflow task."""

    def run(self, context: RunContext) -> None:
        """Import the step's module, and call its `run` with `context`."""
        import_module(f"{__name__}.{self.name}").run(context)


STEPS = (
    Step("ingest", (), "Ingest and validate new logs"),
    Step("sequences", ("ingest",), "Build player sequences"),
    Step("features", ("sequences",), "Build daily player series"),
    Step("groups", ("features",), "Cluster players into groups"),
    Step("train_m3rec", ("groups",), "Train M3Rec"),
    Step("train_purchases", ("features",), "Train the purchase models"),
    Step("rank", ("train_m3rec", "train_purchases"), "Train the ranker and run the backtest"),
    Step("score", ("rank",), "Score players"),
    Step("experiments", ("ingest",), "Compute experiment results"),
    Step("check", ("score", "experiments"), "Validate the output tables"),
    Step("publish", ("check",), "Publish the tables"),
    Step("report", ("publish",), "Write the report"),
)
STEP_NAMES = tuple(step.name for step in STEPS)
