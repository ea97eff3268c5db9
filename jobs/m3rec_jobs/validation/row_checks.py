"""Log checks for quarantined rows and for conflicting event ids."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.event_store.sql import connect_duckdb
from m3rec_jobs.event_store.store import DUPLICATES, EventStore
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.thresholds import CheckMeasurement, ThresholdCheck
from m3rec_schemas.tables.logs import QUARANTINE

MAX_TOLERATED_ROW_COUNT = 10
"""Up to this many invalid or repeated rows are too small a sample to fail a check."""
MAX_REPORTED_CAUSE_COUNT = 3

_QUARANTINE_COUNTS_SQL = """
    SELECT day, cause, count(*) AS quarantined,
        min(file) || ', line ' || arg_min(line, (file, line)) AS example
    FROM quarantine WHERE day IS NULL OR day <= ? GROUP BY day, cause ORDER BY day, cause
"""
_CONFLICT_COUNT_SQL = "SELECT count(*) FROM duplicates WHERE differs AND day <= ?"


@dataclass(frozen=True)
class RowStatistics:
    """Counts of the log rows through a run's date."""

    event_count: int
    """The number of rows in the segments that start on or before that date."""
    quarantine_counts: pa.Table
    """The columns of QUARANTINE_COUNTS, and `example`: the file and line of the first row."""
    conflict_count: int
    """The number of rows that repeat an `event_id` with a different player or target."""


def compute_row_statistics(context: RunContext, manifest: IngestManifest) -> RowStatistics:
    """Count the rows of the files in `manifest` through `context.run_date`."""
    store = EventStore(context.warehouse)
    with connect_duckdb(
        quarantine=(QUARANTINE, store.get_quarantine_paths(manifest)),
        duplicates=(DUPLICATES, store.get_duplicates_paths(manifest)),
    ) as connection:
        parameters = [context.run_date]
        counts = connection.sql(_QUARANTINE_COUNTS_SQL, params=parameters).to_arrow_table()
        ((conflict_count,),) = connection.execute(_CONFLICT_COUNT_SQL, parameters).fetchall()
    entries = manifest.select_entries(last_day=context.run_date)
    return RowStatistics(
        event_count=sum(entry.event_count for entry in entries),
        quarantine_counts=counts,
        conflict_count=conflict_count,
    )


def build_quarantine_check(
    context: RunContext, statistics: RowStatistics, run_date_event_count: int
) -> ThresholdCheck:
    """Return the check of the quarantined fraction of rows, on `context.run_date` and overall.

    `run_date_event_count` is the number of valid events on that date. The rows in `statistics`
    from other dates in `checks.accept` are ignored.
    """
    limit = context.game.checks.max_quarantined
    ignored_days = set(context.game.checks.accept) - {context.run_date}
    rows = [
        row for row in statistics.quarantine_counts.to_pylist() if row["day"] not in ignored_days
    ]
    run_date_measurement = _measure_quarantined_fraction(
        count_rows=[row for row in rows if row["day"] in (None, context.run_date)],
        event_count=run_date_event_count,
        tolerated_count=MAX_TOLERATED_ROW_COUNT,
        period=f"on {context.run_date}",
        limit=limit,
    )
    overall_measurement = _measure_quarantined_fraction(
        count_rows=rows,
        event_count=statistics.event_count,
        # Even a few quarantined rows must fail if they are over a third of all rows.
        tolerated_count=min(MAX_TOLERATED_ROW_COUNT, statistics.event_count // 2),
        period=f"through {context.run_date}",
        limit=limit,
    )
    return ThresholdCheck(
        name="the quarantined fraction is within the limit (checks.max_quarantined)",
        measurements=[run_date_measurement, overall_measurement],
        limit=limit,
    )


def build_event_id_check(context: RunContext, statistics: RowStatistics) -> ThresholdCheck:
    """Return the check of the fraction of rows in `statistics` whose `event_id` conflicts.

    Its limit is `checks.max_quarantined` of the game of `context`.
    """
    conflict_fraction = 0.0
    if statistics.conflict_count > MAX_TOLERATED_ROW_COUNT:
        conflict_fraction = statistics.conflict_count / max(statistics.event_count, 1)
    message = (
        f"{statistics.conflict_count:,} rows repeat the event_id of a row with a different player "
        "or target, and are dropped as duplicates. If the column does not identify events, set "
        "`columns: {event_id: null}`"
    )
    return ThresholdCheck(
        name="each event_id identifies one event",
        measurements=[CheckMeasurement(conflict_fraction, message)],
        limit=context.game.checks.max_quarantined,
    )


def _measure_quarantined_fraction(
    count_rows: list[dict[str, Any]],
    event_count: int,
    tolerated_count: int,
    period: str,
    limit: float,
) -> CheckMeasurement:
    """Return the quarantined fraction of all rows, or 0 for up to `tolerated_count` of them.

    `count_rows` are rows of `RowStatistics.quarantine_counts`. `period` and `limit` only appear in
    the message.
    """
    count_by_cause: Counter[str] = Counter()
    example_by_cause = {}
    for row in count_rows:
        count_by_cause[row["cause"]] += row["quarantined"]
        example_by_cause[row["cause"]] = row["example"]
    quarantined_count = count_by_cause.total()
    row_count = quarantined_count + event_count
    top_causes = "; ".join(
        f"{count:,} for '{cause}' (see {example_by_cause[cause]})"
        for cause, count in count_by_cause.most_common(MAX_REPORTED_CAUSE_COUNT)
    )
    message = (
        f"{quarantined_count:,} of {row_count:,} rows {period} are quarantined, above "
        f"max_quarantined {limit:g}: {top_causes}. Query the table `quarantine` for the rows, and "
        "check the mapping in `columns`"
    )
    fraction = quarantined_count / row_count if quarantined_count > tolerated_count else 0
    return CheckMeasurement(fraction, message)
