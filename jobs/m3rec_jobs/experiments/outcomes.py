"""Attribute a run's events to an experiment's exposures, and total them for each player."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from m3rec_core.data.arrays import Floats
from m3rec_core.experiments.statistics import OUTCOME_METRICS
from m3rec_jobs.event_store.views import connect_events
from m3rec_jobs.experiments.assignment import get_experiment_task
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.config.tasks import TARGET_COLUMNS

_BATCH_PLAYER_COUNT = 100_000
_MICROSECONDS_PER_HOUR = 3600e6

# A RANGE frame includes the row's ties, so an event with the same timestamp as an exposure is
# attributed to it. The output columns are named after OUTCOME_METRICS.
_OUTCOMES_SQL = """
WITH funnel AS (
    SELECT player_id, epoch_us(ts) AS time_us, event, {target_column} AS target, amount, quantity,
        event IN $exposure AND day <= $until AS is_exposure
    FROM events
    WHERE event IN $exposure OR event IN $click OR event IN $download OR event IN $entry
        OR event IN $purchase
), attributed AS (
    SELECT *,
        bool_or(is_exposure) OVER by_player AS is_player_exposed,
        bool_or(is_exposure AND target IS NULL) OVER by_player
            OR bool_or(is_exposure) OVER by_player_and_target AS is_target_exposed
    FROM funnel
    WINDOW by_player AS (PARTITION BY player_id ORDER BY time_us RANGE {window_us} PRECEDING),
        by_player_and_target AS (
            PARTITION BY player_id, target ORDER BY time_us RANGE {window_us} PRECEDING
        )
)
SELECT player_id,
    count(*) FILTER (event IN $click) AS CTR,
    bool_or(event IN $download AND is_target_exposed) AS DR,
    bool_or(event IN $entry AND is_target_exposed) AS ER,
    bool_or(event IN $purchase AND coalesce(amount, 0) >= 0 AND coalesce(quantity, 1) > 0) AS CR,
    coalesce(sum(amount ORDER BY time_us, amount) FILTER (event IN $purchase), 0) AS ARPU
FROM attributed WHERE is_player_exposed GROUP BY player_id ORDER BY player_id
"""


def iter_player_outcomes(
    context: RunContext, experiment_name: str
) -> Iterator[tuple[pa.Array, Floats]]:
    """Yield batches of the players exposed in `experiment_name`, up to `context.run_date`.

    A batch is the [players] ids and their [players, OUTCOME_METRICS] outcomes.
    """
    experiment = context.game.experiments[experiment_name]
    task = context.game.tasks[get_experiment_task(context.game, experiment_name)]
    sql = _OUTCOMES_SQL.format(
        target_column=TARGET_COLUMNS[task.predicts],
        window_us=round(experiment.window_hours * _MICROSECONDS_PER_HOUR),
    )
    parameters = {
        "exposure": list(experiment.events.exposure),
        "click": list(experiment.events.click),
        "download": list(experiment.events.download),
        "entry": list(experiment.events.entry),
        "purchase": list(experiment.events.purchase),
        "until": experiment.until,
    }
    with connect_events(context, since=experiment.start) as connection:
        relation = connection.sql(sql, params=parameters)
        for batch in relation.to_arrow_reader(_BATCH_PLAYER_COUNT):
            columns = [batch[metric].cast(pa.float64()) for metric in OUTCOME_METRICS]
            yield batch["player_id"], np.column_stack(columns)
