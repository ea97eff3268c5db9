"""Reading CSV and TSV files."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m3rec_jobs.ingestion.formats.delimited import read_delimited_records
from tests.support.text_records import read_text_batches

REGULAR_CSV = (
    "ts,player_id,event,item_id,amount\n"
    '2024-03-01,007,purchase,"a,\nb",1234.5\n'
    "2024-03-02,NA,play,c,\n"
)
CSV_VARIANTS = {
    "byte_order_mark": "\ufeff" + REGULAR_CSV,
    "crlf": REGULAR_CSV.replace("\n", "\r\n"),
    "no_final_line_break": REGULAR_CSV.rstrip(),
    "header_case_and_spaces": REGULAR_CSV.replace(
        "ts,player_id,event,item_id", " TS ,Player ID,EVENT,itemId"
    ),
    "empty_rows": "\n" + REGULAR_CSV.replace("5\n", "5\n\n,,,,\n  \n") + ",,,,\n",
    "title_rows": "Events export,,,,\nmade on Monday, by Ann\n\n" + REGULAR_CSV,
    "trailing_empty_cells": REGULAR_CSV.replace("5\n", "5,,\n"),
    "tabs": REGULAR_CSV.replace(",", "\t").replace("a\t", "a,"),
    "padded_delimiters": REGULAR_CSV.replace(",", ", ").replace("a, ", "a,"),
    "semicolons": (
        "sep=;\n" + REGULAR_CSV.replace(",", ";").replace("a;", "a,").replace("1234.5", "1.234,5")
    ),
}

COLUMN_NAMES = ["x", "y", "z"]
CELLS = st.text('ab,;"\n \t\\é\ufeff\0', max_size=6)


def read_batches(text, block_chars):
    return read_text_batches(read_delimited_records, text, COLUMN_NAMES, block_chars)


def get_cell_rows(batch):
    columns = [batch.columns[name].to_pylist() for name in COLUMN_NAMES]
    return [list(row) for row in zip(*columns, strict=True)]


def get_raw_rows(batch):
    return batch.get_raw_text(np.arange(len(batch.line_numbers))).to_pylist()


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_read_delimited_gives_same_events_for_format_variants(log_directory, variant):
    log_directory.write_file("a.csv", CSV_VARIANTS[variant])
    events = log_directory.ingest_events()
    rows = [(event["player_id"], event["item_id"], event["amount"]) for event in events]
    assert rows == [("007", "a,\nb", 1234.5), ("NA", "c", None)]
    assert log_directory.get_row_counts() == {"a.csv": ("taken", 2, 2, 0, 0)}


@settings(max_examples=150)
@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_chars=st.integers(15, 200),
)
def test_read_delimited_round_trips_with_any_block_size(rows, delimiter, quoting, block_chars):
    nonblank_rows = [row for row in rows if "".join(row).strip(f' \t\n"{delimiter}')]
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows([COLUMN_NAMES, *nonblank_rows])
    batches = read_batches(buffer.getvalue(), block_chars)
    assert [row for batch in batches for row in get_cell_rows(batch)] == nonblank_rows


@settings(max_examples=300)
@given(
    body=st.text('a1,,""\n\n ', max_size=40),
    header=st.sampled_from(["x,y,z", "x, y, z"]),
    block_chars=st.integers(9, 60),
)
def test_read_delimited_loses_no_text_of_malformed_file(body, header, block_chars):
    batches = read_batches(f"{header}\n{body}\n", block_chars)
    raw_text = "".join(raw_row for batch in batches for raw_row in get_raw_rows(batch))
    assert list(filter(str.isalnum, raw_text)) == list(filter(str.isalnum, body))

    is_padded = " " in header
    for batch in batches:
        errors = batch.errors.to_pylist()
        for raw_row, error, cells in zip(
            get_raw_rows(batch), errors, get_cell_rows(batch), strict=True
        ):
            if error is None and not is_padded:
                expected_cells = next(csv.reader(io.StringIO(raw_row)))[: len(COLUMN_NAMES)]
                assert cells == expected_cells
