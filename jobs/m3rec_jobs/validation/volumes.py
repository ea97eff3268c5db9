"""Daily event counts, and the baseline that earlier days predict for each day."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.event_store.views import connect_events
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.config.tasks import TaskConfig
from m3rec_schemas.tables.logs import CATALOG

DAYS_PER_WEEK = 7
HISTORY_DAYS = 63
BASELINE_WEEKS = 4
MIN_BASELINE_DAYS = 3
"""In the first week of the logs, a baseline needs this many earlier days."""
TOLERANCE_QUANTILE = 0.05
MAX_EVENT_NAME_COUNT = 1000

_CREATE_COUNTS_SQL = """
    CREATE TABLE counts AS
    SELECT day, event, item_id, count(*) AS event_count, count(item_id) AS item_count,
        count(coalesce(category, item_id)) AS category_count, count(friend_id) AS friend_count
    FROM events GROUP BY ALL
"""
_COUNTS_BY_EVENT_SQL = """
    SELECT day, if(event IN $task_events, event, NULL), sum(event_count), sum(item_count),
        sum(category_count), sum(friend_count)
    FROM counts GROUP BY ALL
"""
_EVENT_NAMES_SQL = f"""
    SELECT event FROM counts GROUP BY event
    ORDER BY event IN $task_events DESC, sum(event_count) DESC, event LIMIT {MAX_EVENT_NAME_COUNT}
"""
_ITEM_COUNTS_SQL = """
    SELECT day, sum(event_count), coalesce(sum(event_count) FILTER ({is_unknown}), 0) FROM (
        SELECT day, item_id, event_count, min(day) OVER (PARTITION BY item_id) AS first_day
        FROM counts WHERE item_id IS NOT NULL
    ) GROUP BY day
"""


@dataclass(frozen=True)
class DailyVolumes:
    """Event counts for each day from `first_day` through a run's date. Arrays have shape [days]."""

    first_day: date
    event_counts: dict[str | None, np.ndarray]
    """By task name, the events that have a target. The key None counts all events."""
    missing_target_counts: dict[str, np.ndarray]
    """By task name, the events that have no target."""
    item_event_counts: np.ndarray
    """The events that have an `item_id`."""
    unknown_item_counts: np.ndarray
    """The events whose item is not in the catalog or, without one, not seen on an earlier day."""
    event_names: list[str]
    """The event names in these days: those that tasks list, then the most frequent others."""

    def compute_baselines(self, task_name: str | None) -> np.ndarray:
        """Return [days] baseline event counts of `task_name`, or of all events if it is None."""
        last_active_index = _find_last_active_index(self.event_counts[None])
        return compute_baseline_volumes(self.event_counts[task_name], last_active_index)

    def to_table(self) -> pa.Table:
        """Return the rows of VOLUMES."""
        tables = []
        for task_name, event_counts in self.event_counts.items():
            if task_name is None:
                missing_target_counts = np.zeros_like(event_counts)
            else:
                missing_target_counts = self.missing_target_counts[task_name]
            columns = {
                "day": np.datetime64(self.first_day) + np.arange(len(event_counts)),
                "task": pa.repeat(pa.scalar(task_name, pa.string()), len(event_counts)),
                "events": event_counts,
                "empty": missing_target_counts,
                "expected": pa.array(self.compute_baselines(task_name), from_pandas=True),
            }
            tables.append(pa.table(columns))
        return pa.concat_tables(tables)


def count_daily_volumes(context: RunContext, manifest: IngestManifest) -> DailyVolumes:
    """Count the recent events of the run of `context`. Its `manifest` must have at least one."""
    first_day = _find_history_start(manifest, context.run_date)
    tasks = context.game.tasks
    catalog = context.read_table(CATALOG)
    is_unknown = "item_id NOT IN (SELECT item_id FROM items)" if len(catalog) else "day = first_day"
    parameters = {"task_events": [event for task in tasks.values() for event in task.events]}
    with connect_events(context, since=first_day) as connection:
        connection.register("items", catalog)
        connection.execute(_CREATE_COUNTS_SQL)
        event_rows = connection.execute(_COUNTS_BY_EVENT_SQL, parameters).fetchall()
        name_rows = connection.execute(_EVENT_NAMES_SQL, parameters).fetchall()
        item_rows = connection.sql(_ITEM_COUNTS_SQL.format(is_unknown=is_unknown)).fetchall()

    day_count = (context.run_date - first_day).days + 1
    event_counts, missing_target_counts = _sum_task_counts(event_rows, tasks, first_day, day_count)
    item_event_counts = np.zeros(day_count, np.int64)
    unknown_item_counts = np.zeros(day_count, np.int64)
    for day, item_event_count, unknown_item_count in item_rows:
        day_index = (day - first_day).days
        item_event_counts[day_index] = item_event_count
        unknown_item_counts[day_index] = unknown_item_count
    return DailyVolumes(
        first_day=first_day,
        event_counts=event_counts,
        missing_target_counts=missing_target_counts,
        item_event_counts=item_event_counts,
        unknown_item_counts=unknown_item_counts,
        event_names=[name for (name,) in name_rows],
    )


def compute_baseline_volumes(event_counts: np.ndarray, last_active_index: int) -> np.ndarray:
    """Return the [days] baselines of the [days] `event_counts`, or NaN without enough history.

    A day's baseline is the second lowest count of its weekday in the previous four weeks, so one
    sale does not raise it and one outage does not lower it. With fewer weeks it is the lowest, and
    in the first week the lowest of all previous days. Days after `last_active_index` are not used.
    """
    baselines = np.full(len(event_counts), np.nan)
    for day_index in range(len(event_counts)):
        history = event_counts[: min(day_index, last_active_index + 1)]
        weekday_history = history[day_index % DAYS_PER_WEEK :: DAYS_PER_WEEK]
        sorted_counts = np.sort(weekday_history[-BASELINE_WEEKS:])
        if len(sorted_counts) == BASELINE_WEEKS:
            baselines[day_index] = sorted_counts[1]
        elif len(sorted_counts):
            baselines[day_index] = sorted_counts[0]
        elif len(history) >= MIN_BASELINE_DAYS:
            baselines[day_index] = history.min()
    return baselines


def compute_volume_tolerance(event_counts: np.ndarray, baselines: np.ndarray) -> float:
    """Return the ratio of `event_counts` to `baselines` that 95% of the previous days reached.

    Both have shape [days]. The result is at most 1, and lowers the minimum volume of a game that
    is often below its baseline. Days after the last event are not used.
    """
    previous_counts = event_counts[:-1]
    previous_baselines = baselines[:-1]
    is_active = np.arange(len(previous_counts)) <= _find_last_active_index(event_counts)
    is_used = is_active & (previous_baselines > 0)
    ratios = previous_counts[is_used] / previous_baselines[is_used]
    if not len(ratios):
        return 1
    return min(float(np.quantile(ratios, TOLERANCE_QUANTILE, method="higher")), 1)


def _find_last_active_index(event_counts: np.ndarray) -> int:
    return int(np.flatnonzero(event_counts).max(initial=0))


def _find_history_start(manifest: IngestManifest, run_date: date) -> date:
    """Return the first of up to `HISTORY_DAYS` days that end at the last event or at `run_date`.

    Logs that stopped long ago are thus compared with their last weeks, not with the empty days
    since.
    """
    entries = manifest.select_entries(last_day=run_date)
    first_event_day = min(entry.first_day for entry in entries if entry.first_day)
    last_event_day = max(entry.last_day for entry in entries if entry.last_day)
    last_day = min(last_event_day, run_date)
    return max(last_day - timedelta(days=HISTORY_DAYS - 1), first_event_day)


def _sum_task_counts(
    event_rows: list[tuple], tasks: Mapping[str, TaskConfig], first_day: date, day_count: int
) -> tuple[dict[str | None, np.ndarray], dict[str, np.ndarray]]:
    """Return `event_counts` and `missing_target_counts` from the rows of `_COUNTS_BY_EVENT_SQL`."""
    event_counts = {task_name: np.zeros(day_count, np.int64) for task_name in (None, *tasks)}
    missing_target_counts = {task_name: np.zeros(day_count, np.int64) for task_name in tasks}
    for day, event, event_count, item_count, category_count, friend_count in event_rows:
        day_index = (day - first_day).days
        event_counts[None][day_index] += event_count
        target_counts = {"item": item_count, "category": category_count, "player": friend_count}
        for task_name, task in tasks.items():
            if event in task.events:
                target_count = target_counts[task.predicts]
                event_counts[task_name][day_index] += target_count
                missing_target_counts[task_name][day_index] += event_count - target_count
    return event_counts, missing_target_counts
