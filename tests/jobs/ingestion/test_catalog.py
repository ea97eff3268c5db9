"""Reading the item catalog."""

from datetime import date

import pytest

from m3rec_jobs.ingestion.catalog import read_catalog
from m3rec_schemas.config.logs import LogConfig
from m3rec_schemas.errors import InputError

SPREADSHEET_EXPORT = (
    "\ufeffShop\r\n"
    "Item ID;Name;Price;Available From;available_until\r\n"
    '007;"Big\r\nhat";1,5;13.03.2024;9999-12-31\r\n'
    ";;;;\r\n"
    "NA;;;;\r\n"
    "NA;;;;\r\n"
)


def read_catalog_text(log_directory, text):
    path = log_directory.write_file("items.csv", text)
    return read_catalog(LogConfig(logs="", catalog=str(path), timezone="Asia/Tokyo"))


def test_read_catalog_parses_spreadsheet_export(log_directory):
    first_item, second_item = read_catalog_text(log_directory, SPREADSHEET_EXPORT).to_pylist()
    assert first_item["item_id"] == "007"
    assert first_item["name"] == "Big\nhat"
    assert first_item["price"] == 1.5
    assert first_item["available_from"] == date(2024, 3, 13)
    assert first_item["available_until"] == date(2099, 12, 31)
    assert second_item["item_id"] == "NA"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "contains no items"),
        (SPREADSHEET_EXPORT + "NA;x;;;\n", "conflicting rows for item_id 'NA'"),
        (SPREADSHEET_EXPORT + "x;;free;;\n", "items.csv: line 8: price is not a number: x;;free"),
    ],
    ids=["empty", "conflicting_rows", "invalid_row"],
)
def test_read_catalog_raises_for_invalid_catalog(log_directory, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_catalog_text(log_directory, text)
