"""Evaluating Spark SQL expressions in the `columns` setting."""

from datetime import UTC, datetime

import pytest

from m3rec_schemas.errors import InputError
from tests.support.log_directory import make_event


def test_expressions_evaluate_across_formats_with_differing_columns(log_directory, spark):
    long_id = 123456789012345678901234
    log_directory.write_file(
        "buy_1.csv", "At;Buyer;Unit Price;n\n2024|03|01;007;1.000,5;2\nnever;x;1;1\n"
    )
    log_directory.write_file(
        "play_1.jsonl", f'{{"at": "2024|03|02", "user": {{"id": {long_id}}}}}\n{{oops\n'
    )
    log_directory.write_file(
        "rate_1.parquet", [{"at": "2024|03|03", "user": {"name": "x"}, "buyer": "NA"}]
    )
    columns = {
        "ts": "to_timestamp(at, 'yyyy|MM|dd')",
        "player_id": "coalesce(user.id, buyer)",
        "event": "upper(_name)",
        "amount": "`Unit Price` * n",
    }
    events = log_directory.ingest_events(columns=columns, timezone="Asia/Tokyo")

    rows = [(event["player_id"], event["event"], event["amount"]) for event in events]
    assert rows == [("007", "BUY", 2001), (str(long_id), "PLAY", None), ("NA", "RATE", None)]
    assert events[0]["ts"] == datetime(2024, 2, 29, 15, tzinfo=UTC)
    assert sorted(row["raw"] for row in log_directory.read_quarantine()) == ["never;x;1;1", "{oops"]
    assert not (log_directory.context.warehouse.events_directory / "scratch").exists()


@pytest.mark.parametrize(
    ("decimal", "prices"), [("point", ["$1,234.50", "1,000"]), ("comma", ["1.234,50 €", "1.000"])]
)
def test_expressions_parse_formatted_numbers_but_preserve_ids(
    log_directory, spark, decimal, prices
):
    lines = (f"2024-03-0{day};ann;buy;1,5;{price}\n" for day, price in enumerate(prices, 1))
    log_directory.write_file("a.csv", "ts;player_id;event;sku;price\n" + "".join(lines))
    events = log_directory.ingest_events(
        columns={"amount": "price * 2", "item_id": "trim(sku)"}, decimal=decimal
    )
    rows = [(event["item_id"], event["amount"]) for event in events]
    assert rows == [("1,5", 2469), ("1,5", 2000)]


@pytest.mark.parametrize(
    "expression", ["upper(item_id", "no_such(item_id)", "max(item_id)", "explode(array(1, 2))"]
)
def test_invalid_expression_raises_error_that_names_setting(log_directory, spark, expression):
    log_directory.write_file("a.jsonl", [make_event("a")])
    with pytest.raises(InputError, match=r"columns\.item_id: "):
        log_directory.ingest_events(columns={"item_id": expression})
