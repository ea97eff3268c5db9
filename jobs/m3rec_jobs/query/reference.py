"""Generate the table reference from the contracts.

`python -m m3rec_jobs.query.reference` prints it as Markdown.
"""

from collections.abc import Iterator

import pyarrow as pa

from m3rec_jobs.query.tables import QUERYABLE_CONTRACTS
from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.tables.recommendations import REASONS

COLUMN_LISTING_HEADER = ("table", "column", "type", "description")

_INTRODUCTION = """\
# Tables

<!-- Generated from the contracts: python -m m3rec_jobs.query.reference > docs/tables.md -->

Every table with a `run_date` column is a Delta table at `<warehouse>/published/<table>`,
partitioned by that column. In `m3rec query`, `<table>` contains the live run of every date, and
`<table>_latest` contains only the newest live run. The other tables are available only through
`m3rec query`. [Queries](queries.md) has examples, and shows how other tools can read the tables.
"""
_DISPLAY_NAMES_BY_ARROW_TYPE = {
    "string": "text",
    "double": "float",
    "date32[day]": "date",
    "timestamp[us, tz=UTC]": "timestamp",
}


def iter_column_listing() -> Iterator[tuple[str, str, str, str]]:
    """Yield a row with the fields of COLUMN_LISTING_HEADER for each column of each table."""
    for contract in QUERYABLE_CONTRACTS:
        for column in contract.columns:
            type_name = "list" if pa.types.is_list(column.type) else _format_type(column.type)
            yield contract.name, column.name, type_name, column.description


def render_markdown() -> str:
    """Return the content of docs/tables.md."""
    table_sections = [_render_table_section(contract) for contract in QUERYABLE_CONTRACTS]
    return "\n".join([_INTRODUCTION, *table_sections, _render_reasons_section()])


def _render_table_section(contract: Contract) -> str:
    description = contract.description
    if contract.keys:
        description += f" Key within a run: `{', '.join(contract.keys[0])}`."
    column_rows = "".join(_render_column_row(column) for column in contract.columns)
    return (
        f"## {contract.name}\n\n{description}\n\n"
        f"| column | type | meaning |\n| --- | --- | --- |\n{column_rows}"
    )


def _render_column_row(column: Column) -> str:
    type_name = _format_type(column.type)
    if not column.required:
        type_name += " or null"
    description = column.description
    if column.values:
        allowed_values = ", ".join(f"`{value}`" for value in column.values)
        description += f" One of {allowed_values}."
    return f"| `{column.name}` | {type_name} | {description} |\n"


def _render_reasons_section() -> str:
    reason_rows = "".join(f"| `{reason}` | {meaning} |\n" for reason, meaning in REASONS.items())
    return f"## Reasons\n\n| reason | meaning |\n| --- | --- |\n{reason_rows}"


def _format_type(arrow_type: pa.DataType) -> str:
    if pa.types.is_list(arrow_type):
        return f"list of {_format_type(arrow_type.value_type)}"
    if pa.types.is_struct(arrow_type):
        return f"({', '.join(arrow_type.names)})"
    return _DISPLAY_NAMES_BY_ARROW_TYPE.get(str(arrow_type), str(arrow_type))


if __name__ == "__main__":
    print(render_markdown(), end="")
