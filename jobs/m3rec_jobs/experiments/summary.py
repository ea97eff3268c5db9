"""Format an experiment's results as text, for the terminal and the report."""

from collections.abc import Iterator
from typing import Any

from m3rec_schemas.game import GameConfig

SUMMARY_COLUMNS = ("metric", "arm", "model", "value", "95% interval", "lift", "lift 95% interval")
LIFT_FORMAT = "+.1%"

_COUNT_FORMAT = ",.0f"
_VALUE_FORMAT = ".4f"


def format_summary_rows(results: list[Any]) -> list[tuple[str, ...]]:
    """Format the EXPERIMENT_RESULTS records in `results` as SUMMARY_COLUMNS, grouped by metric."""
    metric_order = list(dict.fromkeys(result.metric for result in results))
    sorted_results = sorted(results, key=lambda result: metric_order.index(result.metric))
    return [_format_summary_row(result) for result in sorted_results]


def iter_warnings(game: GameConfig, result: Any) -> Iterator[str]:
    """Yield an experiment's warnings. `result` is any one of its EXPERIMENT_RESULTS records."""
    if result.mismatch:
        yield (
            f"Sample-ratio mismatch in the experiment {result.experiment}: the arms' counts of "
            f"exposed players do not match their weights (p = {result.ratio_p:.1g}). The results "
            "are unreliable until the cause is known. Check for lost exposure events in one arm."
        )
    if result.ratio_p is None:
        event_names = " or ".join(game.experiments[result.experiment].events.exposure)
        yield (
            f"The experiment {result.experiment} has started, but has no '{event_names}' event yet."
        )


def _format_summary_row(result: Any) -> tuple[str, ...]:
    return (
        result.metric,
        result.arm,
        f"{result.model} (control)" if result.control else result.model,
        _format_number(result.value, _COUNT_FORMAT if result.metric == "UV" else _VALUE_FORMAT),
        _format_interval(result.low, result.high, _VALUE_FORMAT),
        _format_number(result.lift, LIFT_FORMAT),
        _format_interval(result.lift_low, result.lift_high, LIFT_FORMAT),
    )


def _format_number(value: float | None, number_format: str) -> str:
    return "" if value is None else format(value, number_format)


def _format_interval(
    lower_bound: float | None, upper_bound: float | None, number_format: str
) -> str:
    if lower_bound is None or upper_bound is None:
        return ""
    return f"{lower_bound:{number_format}} to {upper_bound:{number_format}}"
