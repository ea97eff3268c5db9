"""Splitting text files into blocks of lines."""

import gzip


def test_read_line_blocks_rejects_overlong_line_without_reading_it(log_directory):
    gzip_member = gzip.compress(b"{" * 10**7)
    (log_directory.logs / "a.jsonl.gz").write_bytes(gzip_member * 5000)  # one line of 50 GB
    assert log_directory.get_rejection_cause() == "line 1 is longer than 4,000,000 bytes"
