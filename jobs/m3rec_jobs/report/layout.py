"""The structure of a report: a page has sections, and a section has panels with one chart each."""

from dataclasses import dataclass, field

from m3rec_jobs.report.charts import Bars, Heatmap, Lines, Table


@dataclass(frozen=True)
class Panel:
    """A titled chart. The page omits a panel whose chart has no rows."""

    title: str
    chart: Bars | Lines | Heatmap | Table
    caption: str = ""
    width: int = 1
    """In thirds of the page width. Panels grow to fill their row."""


@dataclass(frozen=True)
class Section:
    """A titled group of panels."""

    title: str
    description: str
    panels: list[Panel]
    alerts: list[str] = field(default_factory=list)
    """Warnings for the banner at the top of the page."""
    summary_counts: dict[str, int] = field(default_factory=dict)
    """Counts for the top of the page, by label."""

    @property
    def has_content(self) -> bool:
        """Whether the section has an alert or a chart with rows. The page omits it otherwise."""
        return bool(self.alerts) or any(panel.chart.rows for panel in self.panels)
