"""The chart types of a report.

`templates/charts.html` renders each of `Bars`, `Lines`, `Heatmap` and `Table` with the macro of the
same name, which reads the chart's attributes. Every chart has `rows`, and is omitted without any.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

BarStyle = Literal["normal", "highlighted", "dimmed"]
"""A CSS class: `highlighted` for a selected model, for example, and `dimmed` for a baseline."""

_TARGET_TICK_INTERVAL_COUNT = 5
_TICK_STEP_MULTIPLIERS = (1, 2, 5, 10, 20)


@dataclass(frozen=True)
class Axis:
    """A linear axis from the first to the last of its ascending `ticks`."""

    ticks: list[float]

    @classmethod
    def from_values(cls, values: Iterable[float]) -> Axis:
        """Return an axis with evenly spaced round ticks that spans 0 and all `values`."""
        values_and_zero = [0, *values]
        min_value = min(values_and_zero)
        max_value = max(values_and_zero)
        step = _round_up_tick_step((max_value - min_value or 1) / _TARGET_TICK_INTERVAL_COUNT)
        first_multiple = math.floor(min_value / step)
        last_multiple = max(math.ceil(max_value / step), first_multiple + 1)
        return cls([step * multiple for multiple in range(first_multiple, last_multiple + 1)])

    def normalize_value(self, value: float) -> float:
        """Return the position of `value` on the axis: 0 at the first tick, and 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Bar:
    """One bar of `Bars`. It has an error bar if its 95% confidence bounds are set."""

    label: str
    value: float
    lower_bound: float | None = None
    upper_bound: float | None = None
    style: BarStyle = "normal"

    @classmethod
    def from_half_width(
        cls, label: str, value: float, half_width: float | None, style: BarStyle
    ) -> Bar:
        """Return a bar with the bounds `value` ± `half_width`. The lower bound is clipped at 0."""
        if half_width is None:
            return cls(label, value, style=style)
        return cls(
            label=label,
            value=value,
            lower_bound=max(value - half_width, 0),
            upper_bound=value + half_width,
            style=style,
        )


@dataclass(frozen=True)
class Bars:
    """A horizontal bar chart."""

    rows: Sequence[Bar]
    number_format: str = ".3f"

    @cached_property
    def value_axis(self) -> Axis:
        """The shortest axis that spans 0 and every value and bound, or [0, 1] if all are 0."""
        endpoints = [
            endpoint or 0
            for bar in self.rows
            for endpoint in (0, bar.value, bar.lower_bound, bar.upper_bound)
        ]
        return Axis([min(endpoints), max(endpoints)] if any(endpoints) else [0, 1])


@dataclass(frozen=True)
class Point:
    """One point of `Lines`."""

    line_name: str
    x: date | float
    y: float
    half_width: float | None = None  # of the 95% confidence interval of `y`


@dataclass(frozen=True)
class Line:
    """The points of `Lines` that share a `line_name`, sorted by `x`."""

    name: str
    color_index: int
    points: list[Point]


@dataclass(frozen=True)
class Lines:
    """A line chart. If `x` is numeric instead of a date, both axes are equal and y = x is drawn."""

    rows: Sequence[Point]
    color_order: Sequence[str] = ()
    """Line names by color index, so that several charts can give a line the same color."""

    @cached_property
    def dates(self) -> list[date]:
        """The distinct dates on the x axis, in ascending order. Empty if `x` is numeric."""
        return sorted({point.x for point in self.rows if isinstance(point.x, date)})

    @cached_property
    def value_axis(self) -> Axis:
        """The y axis, which is also the x axis if `x` is numeric."""
        upper_bounds = [point.y + (point.half_width or 0) for point in self.rows]
        numeric_x_values = [point.x for point in self.rows if not isinstance(point.x, date)]
        return Axis.from_values(upper_bounds + numeric_x_values)

    @property
    def lines(self) -> list[Line]:
        """The lines that have at least one point."""
        points_by_line: dict[str, list[Point]] = {name: [] for name in self.color_order}
        for point in sorted(self.rows, key=lambda point: point.x):
            points_by_line.setdefault(point.line_name, []).append(point)
        return [
            Line(name, color_index, points)
            for color_index, (name, points) in enumerate(points_by_line.items())
            if points
        ]

    @property
    def x_ticks(self) -> Sequence[date | float]:
        """The first and last date, or the ticks of `value_axis` if `x` is numeric."""
        if self.dates:
            return sorted({self.dates[0], self.dates[-1]})
        return self.value_axis.ticks

    def normalize_x(self, x: date | float) -> float:
        """Return the horizontal position of `x`, from 0 to 1. A single date is centered."""
        if not isinstance(x, date):
            return self.value_axis.normalize_value(x)
        date_range = self.dates[-1] - self.dates[0]
        return (x - self.dates[0]) / date_range if date_range else 0.5


@dataclass(frozen=True)
class Heatmap:
    """A matrix with positive values in blue and negative values in orange."""

    columns: Sequence[str]  # short labels, because the columns are narrow
    rows: Sequence[tuple[str, Sequence[float]]]  # a label, and a value for each column

    @cached_property
    def max_magnitude(self) -> float:
        """The absolute value of the darkest cell, or 1 if there is no nonzero cell."""
        return max((abs(value) for _, values in self.rows for value in values), default=0) or 1


@dataclass(frozen=True)
class Table:
    """A table with the header `columns`. Numeric cells are right-aligned."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


def _round_up_tick_step(min_step: float) -> float:
    """Return the smallest round number that is at least `min_step`."""
    power_of_ten = 10 ** math.floor(math.log10(min_step))
    steps = (power_of_ten * multiplier for multiplier in _TICK_STEP_MULTIPLIERS)
    return next(step for step in steps if step >= min_step)
