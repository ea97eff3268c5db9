"""The rows of the `metrics` table, which both backtests write."""

from m3rec_core.evaluation.metrics import Estimate
from m3rec_schemas.days import to_date


def build_metric_row(
    estimate: Estimate,
    *,
    task: str,
    cutoff_day: int,
    model: str,
    metric: str,
    k: int | None,
    level: str = "player",
    segment: str = "all",
) -> dict:
    """Return the row of `estimate`, without `run_date` and `run_id`.

    `cutoff_day` is the column `cut`. The other arguments are the columns of their names.
    """
    return {
        "task": task,
        "level": level,
        "model": model,
        "segment": segment,
        "metric": metric,
        "k": k,
        "value": estimate.value,
        "interval": estimate.interval,
        "players": estimate.sample_size,
        "cut": to_date(cutoff_day),
    }
