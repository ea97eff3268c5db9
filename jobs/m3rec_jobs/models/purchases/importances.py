"""The rows of the `feature_importances` table."""

import pyarrow as pa

from m3rec_core.data.arrays import select_largest
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.features.series import SeriesSchema
from m3rec_core.purchases.forest import Forest


def build_importance_table(
    forest: Forest, series_schema: SeriesSchema, items: Vocabulary
) -> pa.Table:
    """Return the nonzero importances of `forest`, largest first.

    The names of the features come from `series_schema` and `items`.
    """
    importances = forest.compute_importances()
    feature_names = forest.features.get_feature_names(series_schema, items)
    order = select_largest(importances, len(importances))
    return pa.table(
        {"feature": [feature_names[index] for index in order], "importance": importances[order]}
    )
