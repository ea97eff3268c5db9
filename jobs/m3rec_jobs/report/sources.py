"""The data sources of a report: the run's directory and the published tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from m3rec_jobs.publishing.runs import RunRecord
from m3rec_jobs.query.database import Database
from m3rec_jobs.query.records import to_records
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.recommendations import CHOICES

MAX_NDCG_K = 10


@dataclass
class Sources:
    """Read access to the run in `context`, and through `database` to all published runs."""

    context: RunContext
    database: Database

    @cached_property
    def live_runs(self) -> list[RunRecord]:
        """The live run of each date up to and including `context.run_date`, oldest first."""
        return [
            run for run in self.database.snapshot.live_runs if run.run_date <= self.context.run_date
        ]

    @cached_property
    def published_run(self) -> RunRecord | None:
        """The record of the run in `context`, or None unless it is the live run of its date."""
        return next((run for run in self.live_runs if run.run_id == self.context.run_id), None)

    @property
    def ndcg_k(self) -> int:
        """The number of ranks that the report's NDCG values include."""
        return min(self.context.game.top_k, MAX_NDCG_K)

    def get_selected_model(self, task: str, level: str = "player") -> str | None:
        """Return the model selected for `task` at `level` (player or group), or None."""
        return self._selected_models.get((task, level))

    def read_records(self, contract: Contract) -> list[Any]:
        """Return all rows of the run's table for `contract`, which must be small.

        The list is empty if the run stopped before it wrote the table.
        """
        return to_records(self.context.read_table(contract))

    def query_records(self, sql: str, **parameters: object) -> list[Any]:
        """Run `sql` with its `$name` `parameters` on the published tables, and return the rows."""
        return to_records(self.database.fetch_arrow(sql, **parameters))

    @cached_property
    def _selected_models(self) -> dict[tuple[str, str], str]:
        return {(choice.task, choice.level): choice.model for choice in self.read_records(CHOICES)}
