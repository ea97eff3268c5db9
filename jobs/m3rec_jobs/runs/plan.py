"""A run's plan: its cutoff days and its number of player shards."""

import math

from pydantic import BaseModel

from m3rec_jobs.runs.context import RunContext

PLAN_FILE_NAME = "plan.json"
BACKTEST_CUTOFF_COUNT = 5
"""The maximum number of cutoff days before the run's own day."""
STRIDES_PER_HISTORY = 12
"""The distance between cutoff days is the length of the history divided by this."""
MAX_STRIDE_DAYS = 25
EVENTS_PER_SHARD = 1_000_000
PLAYERS_PER_SHARD = 25_000


class RunPlan(BaseModel):
    """How a run partitions its days and its players."""

    cutoff_days: list[int]
    """The days at which models are checkpointed, ascending. The last is `RunContext.run_day`.

    Each model trains up to the first cutoff day and is then fine-tuned up to each next one. The
    ranker and the backtest therefore only see scores for days on which the model has not trained.
    """
    shard_count: int

    @classmethod
    def from_history(
        cls, first_day: int, run_day: int, event_count: int, player_count: int
    ) -> RunPlan:
        """Plan a run over the days from `first_day` to `run_day`, in days since 1970-01-01.

        The cutoff days lie in about the last two fifths of that range, if it is long enough.
        `event_count` and `player_count` determine the number of shards.
        """
        stride_days = min(max((run_day - first_day) // STRIDES_PER_HISTORY, 1), MAX_STRIDE_DAYS)
        cutoff_days = range(run_day - BACKTEST_CUTOFF_COUNT * stride_days, run_day + 1, stride_days)
        min_shard_count = max(event_count / EVENTS_PER_SHARD, player_count / PLAYERS_PER_SHARD)
        return cls(
            cutoff_days=[cutoff_day for cutoff_day in cutoff_days if cutoff_day >= first_day],
            # With an even count, neither of two cores is idle during the last task.
            shard_count=2 * math.ceil(min_shard_count / 2),
        )

    def save_to_run(self, context: RunContext) -> None:
        """Write the plan to the run directory of `context`."""
        (context.directory / PLAN_FILE_NAME).write_text(self.model_dump_json())

    @classmethod
    def load_from_run(cls, context: RunContext) -> RunPlan:
        """Read the plan from the run directory of `context`."""
        return cls.model_validate_json((context.directory / PLAN_FILE_NAME).read_bytes())
