"""Parsing ids and numbers."""

import math
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from m3rec_jobs.ingestion.values import parse_numbers, parse_strings
from m3rec_schemas.errors import InputError


def parse_texts(*texts, decimal=None, is_decimal_comma_likely=False):
    return parse_numbers(pa.array(texts), decimal, is_decimal_comma_likely).to_pylist()


def test_parse_numbers_infers_number_format():
    expected_numbers = [1234.5, 3, 1000, -2.5, 1234]
    assert parse_texts("1,234.50", "$3", " 1e3 ", "(2.5)", "1,234") == expected_numbers
    assert parse_texts("1.234,5", "2,5 €", "1 000", "1.234") == [1234.5, 2.5, 1000, 1234]
    assert parse_texts("1.234", "2") == [1.234, 2]
    assert parse_texts("1.5", "1.234", is_decimal_comma_likely=True) == [1.5, 1.234]


def test_parse_numbers_returns_null_for_missing_and_infinity_for_invalid():
    assert parse_texts("", "NA", "NaN", "null", "free", "1,2,3") == [None] * 4 + [math.inf] * 2


@pytest.mark.parametrize(
    ("text", "is_decimal_comma_likely"), [("1,234", False), ("1,234", True), ("1.234", True)]
)
def test_parse_numbers_raises_for_ambiguous_separator(text, is_decimal_comma_likely):
    with pytest.raises(InputError, match="decimal: comma"):
        parse_texts(text, "7", is_decimal_comma_likely=is_decimal_comma_likely)


def test_parse_numbers_uses_decimal_setting():
    assert parse_texts("1,234", "1.234", decimal="comma") == [1.234, 1234]
    assert parse_texts("1,234", "1.234", decimal="point") == [1234, 1.234]


@given(
    amounts_in_cents=st.lists(st.integers(-(10**12), 10**12), min_size=1),
    has_decimal_comma=st.booleans(),
    has_thousands_separator=st.booleans(),
)
def test_parse_numbers_round_trips_both_decimal_separators(
    amounts_in_cents, has_decimal_comma, has_thousands_separator
):
    amounts = [cents / 100 for cents in amounts_in_cents]
    texts = [format(amount, ",.2f" if has_thousands_separator else ".2f") for amount in amounts]
    if has_decimal_comma:
        texts = [text.translate(str.maketrans(",.", ".,")) for text in texts]
    assert parse_texts(*texts, is_decimal_comma_likely=has_decimal_comma) == amounts


@settings(max_examples=300)
@given(st.text("0123456789.,-+e $()", max_size=8))
def test_parse_numbers_fast_path_matches_slow_path(text):
    with suppress(InputError):
        # One invalid value forces the whole batch onto the slow path.
        assert parse_texts(text) == parse_texts(text, "?")[:1]


def test_parse_strings_formats_numeric_ids_as_digits():
    floats = pa.array([17850.0, 1e15, 1.5, math.nan])
    assert parse_strings(floats).to_pylist() == ["17850", str(10**15), "1.5", None]
    assert parse_strings(pa.array([2**64 - 1], pa.uint64())).to_pylist() == [str(2**64 - 1)]
    assert parse_strings(pa.array([Decimal(10**19)])).to_pylist() == [str(10**19)]


def test_parse_strings_keeps_spaces_and_nullifies_blank_text():
    assert parse_strings(pa.array([" 7", " ", ""])).to_pylist() == [" 7", None, None]
