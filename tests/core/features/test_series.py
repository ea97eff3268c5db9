from dataclasses import replace

import numpy as np

from m3rec_core.data.vocabulary import Vocabulary
from tests.support.purchase_data import ITEM_VOCABULARY, SERIES_SCHEMA


def test_build_index_map_matches_series_by_name():
    new_schema = replace(SERIES_SCHEMA, event_names=("purchase", "quest"))
    new_items = Vocabulary(ITEM_VOCABULARY.ids[1:], np.zeros(1, int))

    index_map = SERIES_SCHEMA.build_index_map(new_schema, item_map=np.array([-1, 0]))

    old_indices = np.flatnonzero(index_map >= 0)
    old_names = [SERIES_SCHEMA.get_name(index, ITEM_VOCABULARY) for index in old_indices]
    new_names = [new_schema.get_name(index, new_items) for index in index_map[old_indices]]
    assert new_names == old_names
    assert {"level", "'purchase' events", "spend on '007'"} <= set(old_names)
    assert not {"'login' events", "spend on 'gem'"} & set(old_names)
