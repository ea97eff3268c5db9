"""The list of published tables, and the contract of the `runs` table."""

import pyarrow as pa

from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.tables.experiments import EXPERIMENT_RESULTS
from m3rec_schemas.tables.groups import GROUP_PROFILES, PLAYER_GROUPS
from m3rec_schemas.tables.purchases import PURCHASE_PROBABILITIES
from m3rec_schemas.tables.recommendations import (
    CHOICES,
    DEFAULT_RECOMMENDATIONS,
    GROUP_RECOMMENDATIONS,
    METRICS,
    PLAYER_RECOMMENDATIONS,
    REMOVALS,
    RUN,
)

PUBLISHED = (
    PLAYER_RECOMMENDATIONS,
    GROUP_RECOMMENDATIONS,
    DEFAULT_RECOMMENDATIONS,
    PLAYER_GROUPS,
    GROUP_PROFILES,
    PURCHASE_PROBABILITIES,
    METRICS,
    EXPERIMENT_RESULTS,
)

_TIMESTAMP = pa.timestamp("us", "UTC")
_TABLE_FIELDS = {
    "name": pa.string(),
    "version": pa.int64(),
    "rows": pa.int64(),
    "files": pa.list_(pa.string()),
}


def _to_list_type(contract: Contract) -> pa.DataType:
    return pa.list_(pa.struct({column.name: column.type for column in contract.columns}))


RUNS = Contract(
    "runs",
    "Every run that was published. A commit to this table is what makes a run live.",
    (
        *RUN,
        Column(
            "status",
            pa.string(),
            "A date has at most one live run, and the other tables hold the live runs' rows.",
            values=("live", "replaced", "rolled_back", "expired"),
        ),
        Column("started_at", _TIMESTAMP, "When the run started."),
        Column("published_at", _TIMESTAMP, "When the run was published."),
        Column("retired_at", _TIMESTAMP, "When the run stopped being live.", required=False),
        Column("settings_hash", pa.string(), "Equal for runs with equal settings."),
        Column("code_version", pa.string(), "m3rec's version, and a hash of its source."),
        Column("parent_date", pa.date32(), "The date of `parent_run_id`.", required=False),
        Column("parent_run_id", pa.string(), "The parent run of a warm start.", required=False),
        Column(
            "tables",
            pa.list_(pa.struct(_TABLE_FIELDS)),
            "For each table: the Delta version to read, and this run's rows and files in it.",
        ),
        Column(
            "steps",
            pa.list_(pa.struct({"step": pa.string(), "seconds": pa.float64()})),
            "The duration of each step before publishing.",
        ),
        Column("player_tasks", pa.list_(pa.string()), "The tasks whose targets are players."),
        Column("choices", _to_list_type(CHOICES), CHOICES.description),
        Column("removals", _to_list_type(REMOVALS), REMOVALS.description),
    ),
    keys=(("run_id",),),
)
