"""The contracts of the tables that ingest builds from the logs and the catalog."""

import pyarrow as pa

from m3rec_schemas.contract import Column, Contract

EVENTS = Contract(
    "events",
    "The logs in canonical form, one row per event.",
    (
        Column("ts", pa.timestamp("us", "UTC"), "The time of the event."),
        Column("day", pa.date32(), "The game day, in the game's time zone."),
        Column("player_id", pa.string(), "The acting player."),
        Column("event", pa.string(), "The event name."),
        Column("item_id", pa.string(), "The item involved.", required=False),
        Column("friend_id", pa.string(), "The other player involved.", required=False),
        Column("category", pa.string(), "The item's category, as logged.", required=False),
        Column("quantity", pa.float64(), "The number of units.", required=False),
        Column("amount", pa.float64(), "The total amount for all units.", required=False),
        Column("event_id", pa.string(), "The log's own id for the event.", required=False),
        Column(
            "series",
            pa.map_(pa.string(), pa.float64()),
            "The game file's `series` columns, by name.",
            required=False,
        ),
    ),
)

CATALOG = Contract(
    "catalog",
    "The game's items. Empty when the game file has no `catalog`.",
    (
        Column("item_id", pa.string(), "The item."),
        Column("category", pa.string(), "The item's category.", required=False),
        Column("name", pa.string(), "The item's name.", required=False),
        Column("price", pa.float64(), "The item's price.", required=False),
        Column("creator_id", pa.string(), "The player who created the item.", required=False),
        Column("available_from", pa.date32(), "The first day of availability.", required=False),
        Column("available_until", pa.date32(), "The last day of availability.", required=False),
    ),
    keys=(("item_id",),),
)

_FILE = Column("file", pa.string(), "The log file, relative to `logs`.")
_NON_NEGATIVE = (0, None)

LOG_FILES = Contract(
    "log_files",
    "Every log file that was read. rows_read = kept + duplicates + quarantined + erased.",
    (
        _FILE,
        Column(
            "status",
            pa.string(),
            "Ingested; a copy of another file; deleted from `logs`, with its events kept; or "
            "rejected entirely.",
            values=("taken", "copy", "gone", "refused"),
        ),
        Column("cause", pa.string(), "Why the file was rejected.", required=False),
        Column(
            "rows_read",
            pa.int64(),
            "Rows, excluding headers and empty rows.",
            between=_NON_NEGATIVE,
        ),
        Column("kept", pa.int64(), "Rows that are stored as events.", between=_NON_NEGATIVE),
        Column("duplicates", pa.int64(), "Rows that were delivered again.", between=_NON_NEGATIVE),
        Column("quarantined", pa.int64(), "Rows that could not be parsed.", between=_NON_NEGATIVE),
        Column("erased", pa.int64(), "Rows of erased players.", between=_NON_NEGATIVE),
        Column("first_day", pa.date32(), "The file's first game day.", required=False),
        Column("last_day", pa.date32(), "The file's last game day.", required=False),
    ),
)

QUARANTINE = Contract(
    "quarantine",
    "The log rows that could not be parsed.",
    (
        _FILE,
        Column(
            "line", pa.int64(), "The row's first line number, or its Parquet row number, from 1."
        ),
        Column(
            "day", pa.date32(), "The game day of the row, or of a neighboring row.", required=False
        ),
        Column("cause", pa.string(), "Why the row was quarantined."),
        Column("raw", pa.string(), "The row's text. A Parquet row is given as JSON."),
        Column("player_id", pa.string(), "The player, if readable.", required=False),
        Column("friend_id", pa.string(), "The other player, if readable.", required=False),
    ),
)

VOLUMES = Contract(
    "volumes",
    "Events per game day, for the weeks up to `run_date`.",
    (
        Column("day", pa.date32(), "The game day."),
        Column("task", pa.string(), "The task, or null for all events.", required=False),
        Column(
            "events",
            pa.int64(),
            "The event count; for a task, of events with a target.",
            between=_NON_NEGATIVE,
        ),
        Column("empty", pa.int64(), "The task's events that lack a target.", between=_NON_NEGATIVE),
        Column("expected", pa.int64(), "The baseline volume of this weekday.", required=False),
    ),
    keys=(("day", "task"),),
)

QUARANTINE_COUNTS = Contract(
    "quarantine_counts",
    "Quarantined rows up to `run_date`, by day and cause.",
    (
        Column("day", pa.date32(), "The game day, if known.", required=False),
        Column("cause", pa.string(), "Why the rows were quarantined."),
        Column("quarantined", pa.int64(), "The row count.", between=_NON_NEGATIVE),
    ),
    keys=(("day", "cause"),),
)

CHECKS = Contract(
    "checks",
    "Every check of the run, on the input logs and the output tables.",
    (
        Column("subject", pa.string(), "The table that was checked, or `logs`."),
        Column("name", pa.string(), "The expectation."),
        Column("outcome", pa.string(), "The result.", values=("passed", "warned", "failed")),
        Column("checked", pa.int64(), "Rows that were checked.", between=_NON_NEGATIVE),
        Column(
            "unexpected", pa.int64(), "Rows that violate the expectation.", between=_NON_NEGATIVE
        ),
        Column("detail", pa.string(), "Examples of violating rows, or the error.", required=False),
    ),
)
