"""The batch of records that every file format is read into, and the readers' shared functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from m3rec_jobs.ingestion.mapping import normalize_column_name

MAX_EXCERPT_CHARS = 200
"""The maximum length of a file's text that an error message quotes."""

FILE_CHANGED_MESSAGE = "the file is still being written (it changed while it was read)"


class FileRejectedError(Exception):
    """A file cannot be read completely, so none of its rows are ingested."""


@dataclass(frozen=True)
class Records:
    """A batch of a file's rows, split into columns whose values are not parsed yet."""

    line_numbers: np.ndarray
    """[rows]: the first line of each row or, in Parquet, its row number. Both start at 1."""
    columns: dict[str, pa.Array]
    """The requested columns that the file has, each of shape [rows]."""
    errors: pa.Array
    """[rows]: the quarantine cause of a row that cannot be split into columns, or null."""
    get_raw_text: Callable[[np.ndarray], pa.Array]
    """Returns the original text of the rows at the given indices in the batch."""
    header: Sequence[str] | None = None
    """The names of all columns in the file, if its format declares them."""
    has_localized_numbers: bool = False
    """Whether a person or a spreadsheet may have formatted the numbers, as in CSV."""
    is_decimal_comma_likely: bool = False
    """Whether the format suggests decimal commas, as a semicolon delimiter does."""


def find_column_index(name: str, column_names: list[str]) -> int | None:
    """Return the index of `name` in `column_names`, preferring an exact to a normalized match.

    Raises:
        FileRejectedError: Several columns match equally well.
    """
    for get_key in (str, normalize_column_name):
        key = get_key(name)
        indices = [index for index, column in enumerate(column_names) if get_key(column) == key]
        if len(indices) > 1:
            raise FileRejectedError(f"the file has {len(indices)} columns named '{name}'")
        if indices:
            return indices[0]
    return None


def find_true_indices(mask: pa.Array) -> np.ndarray:
    """Return the indices at which the boolean `mask` is true."""
    return np.flatnonzero(mask.to_numpy(zero_copy_only=False))
