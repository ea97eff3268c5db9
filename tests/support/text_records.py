"""Run a text format reader on a string."""

import io

import pytest

from m3rec_jobs.ingestion.formats import lines


def read_text_batches(read_records, text, column_names, block_chars):
    """Return the batches that `read_records` yields for `text`, in blocks of `block_chars`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_CHARS", block_chars)
        blocks = lines.read_line_blocks(io.StringIO(text), update_digest=lambda data: None)
        return list(read_records(blocks, column_names))
