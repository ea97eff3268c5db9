import numpy as np
import pyarrow as pa

from m3rec_jobs.datasets.packing import MAX_SEQUENCE_LENGTH, pack_sequences


def test_pack_sequences_keeps_newest_actions_and_first_action_per_target():
    action_count = MAX_SEQUENCE_LENGTH + 100
    time = np.arange(action_count + 1)
    entries = pa.table(
        {
            "player_id": ["bot"] * len(time),
            "list": np.zeros_like(time),
            "task": time // action_count,  # only the last action is in the second task
            "target": np.where(time == 50, 9, time % 2),
            "day": np.zeros_like(time),
            "time": time,
            "sort_hash": time,
        }
    )
    players = pa.table({"player_id": ["bot"], "sort_hash": [0]})
    rows = pack_sequences(players, entries.take(time[::-1]))
    retained_times = rows["actions"][0].values.field("time").to_pylist()
    assert retained_times == [0, 1, 50, *range(100, action_count + 1)]
