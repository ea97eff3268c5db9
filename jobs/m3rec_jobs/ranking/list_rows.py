"""Convert recommendation lists to table rows, with the ids that the logs use."""

import numpy as np
import pyarrow as pa

from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.ranking.lists import RecommendationLists
from m3rec_schemas.tables.recommendations import MODELS, REASONS


def build_list_rows(
    lists: RecommendationLists, task: str, vocabulary: Vocabulary, **list_columns: pa.Array
) -> pa.Table:
    """Return one row for each target in the `lists` of `task`, without `run_date` and `run_id`.

    `vocabulary` provides the targets' ids. Each of `list_columns` is an additional column, with one
    value per list.
    """
    is_listed = lists.targets >= 0
    list_indices, positions = np.nonzero(is_listed)
    return pa.table(
        {
            "task": pa.repeat(task, len(list_indices)),
            **{name: values.take(list_indices) for name, values in list_columns.items()},
            "rank": positions + 1,
            "target_id": vocabulary.ids.take(lists.targets[is_listed]),
            "score": lists.scores[is_listed],
            "model": pa.array(MODELS).take(lists.model_codes[is_listed]),
            "reason": pa.array(REASONS).take(lists.reason_codes[is_listed]),
        }
    )
