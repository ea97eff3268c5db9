import io
import time
from types import SimpleNamespace

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from m3rec_jobs.query.filesystem import ReadOnlyFileSystem


class SlowSeekFile(io.FileIO):
    """Sleeps after each seek, so that another thread can move the position before the read."""

    def seek(self, *args):
        offset = super().seek(*args)
        time.sleep(0.001)
        return offset


def test_filesystem_gives_each_thread_its_own_file_position(tmp_path):
    path = tmp_path / "values.parquet"
    values = range(100_000)
    pq.write_table(pa.table({"a": values, "b": values}), path, row_group_size=2_000)
    filesystem = ReadOnlyFileSystem()
    connection = duckdb.connect(config={"threads": 4})
    connection.register_filesystem(filesystem)
    slow_path = SimpleNamespace(stat=path.stat, open=lambda _mode: SlowSeekFile(path))

    url = filesystem.register_file(slow_path, "values")

    assert connection.sql(f"SELECT sum(b) FROM '{url}'").fetchall() == [(sum(values),)]
