"""The indices and names of the daily series."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Bools, Ints
from m3rec_core.data.vocabulary import Vocabulary

BUILT_IN_SERIES = ("events", "lifetime", "purchases", "spend", "refunds")
EVENTS_SERIES = BUILT_IN_SERIES.index("events")
LIFETIME_SERIES = BUILT_IN_SERIES.index("lifetime")
PURCHASES_SERIES = BUILT_IN_SERIES.index("purchases")
SPEND_SERIES = BUILT_IN_SERIES.index("spend")
REFUNDS_SERIES = BUILT_IN_SERIES.index("refunds")

FIRST_COLUMN_SERIES = len(BUILT_IN_SERIES)
MAX_EVENT_SERIES = 32
SERIES_PER_ITEM = 2
"""Each item has a series of purchases, followed by a series of spend."""


@dataclass(frozen=True)
class SeriesSchema:
    """Assigns an index to each daily series.

    The order is: `BUILT_IN_SERIES`, one series per log column, `MAX_EVENT_SERIES` indices reserved
    for counts by event name, and `SERIES_PER_ITEM` series per item.
    """

    columns: tuple[str, ...]  # the keys of the game file's `series`
    forward_filled_columns: tuple[str, ...]  # those that keep their last value instead of summing
    event_names: tuple[str, ...]  # at most MAX_EVENT_SERIES

    @property
    def first_event_series(self) -> int:
        """The index of the series that counts `event_names[0]`."""
        return FIRST_COLUMN_SERIES + len(self.columns)

    @property
    def first_item_series(self) -> int:
        """The index of the series of purchases of item 0."""
        return self.first_event_series + MAX_EVENT_SERIES

    @property
    def non_item_series(self) -> Ints:
        """The indices of all series that are not per item. They are consecutive from 0."""
        return np.arange(self.first_event_series + len(self.event_names))

    def get_item_series(self, items: Ints) -> Ints:
        """Return the [2 * items] indices of the purchases and spend of each of `items`, in turn."""
        purchase_series = self.first_item_series + SERIES_PER_ITEM * items
        return (purchase_series[:, None] + np.arange(SERIES_PER_ITEM)).ravel()

    def is_forward_filled(self, series_indices: Ints) -> Bools:
        """Return which of `series_indices` keep their value on inactive days; the others are 0."""
        column_series = [
            FIRST_COLUMN_SERIES + self.columns.index(name) for name in self.forward_filled_columns
        ]
        return np.isin(series_indices, [LIFETIME_SERIES, *column_series])

    def build_index_map(self, new_schema: SeriesSchema, item_map: Ints) -> Ints:
        """Return, for each series index, its index in `new_schema`, or -1 if it has none.

        `item_map` holds each item's index in the vocabulary of `new_schema`, or -1.
        """
        new_indices = {new_schema.get_name(index): index for index in new_schema.non_item_series}
        non_item_map = np.full(self.first_item_series, -1)
        non_item_map[self.non_item_series] = [
            new_indices.get(self.get_name(index), -1) for index in self.non_item_series
        ]
        is_missing = item_map.repeat(SERIES_PER_ITEM) < 0
        item_series_map = np.where(is_missing, -1, new_schema.get_item_series(item_map))
        return np.append(non_item_map, item_series_map)

    def get_name(self, series_index: int, items: Vocabulary | None = None) -> str:
        """Return the published name of `series_index`. An item's series requires `items`."""
        if items is not None and series_index >= self.first_item_series:
            item, is_spend = divmod(series_index - self.first_item_series, SERIES_PER_ITEM)
            prefix = "spend on" if is_spend else "purchases of"
            return f"{prefix} '{items.ids[item].as_py()}'"
        column_series_names = [
            f"logged {name}" if name in BUILT_IN_SERIES else name for name in self.columns
        ]
        event_series_names = [f"'{name}' events" for name in self.event_names]
        return (*BUILT_IN_SERIES, *column_series_names, *event_series_names)[series_index]
