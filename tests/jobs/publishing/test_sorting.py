import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from m3rec_jobs.orchestration.runner import start_run
from m3rec_jobs.publishing.runs import load_live_run
from m3rec_jobs.steps import publish
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from m3rec_schemas.tables.recommendations import METRICS
from tests.support.published_tables import open_delta_table
from tests.support.stub_pipeline import make_march_date


@pytest.mark.parametrize(("max_driver_rows", "expected_file_count"), [(300, 1), (299, 3)])
def test_sort_table_writes_player_ranges_that_readers_can_prune(
    stub_game, spark, monkeypatch, max_driver_rows, expected_file_count
):
    monkeypatch.setattr(publish, "MAX_DRIVER_ROWS", max_driver_rows)
    monkeypatch.setattr(publish, "ROWS_PER_FILE", 100)
    player_ids = [f"{prefix}{index:03}" for prefix in ("", "Z", "é", "玩") for index in range(75)]
    shuffled_ids = random.Random(0).sample(player_ids, len(player_ids))
    context = start_run(stub_game, make_march_date(1))
    for shard in range(3):
        rows = {"player_id": shuffled_ids[shard::3], "group_id": [1] * 100}
        context.write_table(PLAYER_GROUPS, rows, str(shard))

    publish.run(context)

    warehouse = context.warehouse
    served_files = json.loads(warehouse.manifest_path.read_text())["tables"]["player_groups"]
    id_columns = [
        pq.ParquetFile(warehouse.root / file["path"]).read()["player_id"] for file in served_files
    ]
    assert len(served_files) == expected_file_count
    assert pa.chunked_array(id_columns).to_pylist() == sorted(player_ids)
    expected_ranges = [[column[0].as_py(), column[-1].as_py()] for column in id_columns]
    assert [file["players"] for file in served_files] == expected_ranges

    live_run = load_live_run(warehouse)
    table = open_delta_table(live_run, warehouse, PLAYER_GROUPS)
    assert table.count() == 300
    for player_id in player_ids[::37]:
        assert len(table.file_uris(file_pruning_predicate=[("player_id", "=", player_id)])) == 1
    assert open_delta_table(live_run, warehouse, METRICS).count() == 0
