"""Interpret the `columns` setting, which maps canonical columns to source columns of the logs."""

import re

from m3rec_schemas.config.logs import STRING_COLUMNS, LogConfig

IDENTIFIER_PATTERN = r"(?:[\w$@#]+|`[^`]+`)"
"""Matches a plain or backtick-quoted identifier."""
SUBSCRIPT_KEY_PATTERN = r"\[\s*'([^']+)'\s*\]"
"""Matches a subscript such as `['key']`, and captures the key."""

_STRING_LITERAL_PATTERN = r"'(?:[^'\\]|\\.)*'"
# Captures a subscript key, or an identifier that is not a function name. String literals are
# matched without a capture, so that their content is skipped.
_REFERENCE_PATTERN = re.compile(
    rf"{SUBSCRIPT_KEY_PATTERN}|{_STRING_LITERAL_PATTERN}|({IDENTIFIER_PATTERN})(?![\w$@#]*\()"
)
_COLUMN_NAME_PATTERN = re.compile(
    rf"(?!case |[\d.]+$){IDENTIFIER_PATTERN}(?:[ .\-:]{IDENTIFIER_PATTERN})*", re.IGNORECASE
)


class ColumnMapping:
    """The columns of `config`, split into source column names and Spark SQL expressions."""

    def __init__(self, config: LogConfig) -> None:
        self.source_names: dict[str, str] = {}
        """The source column name of each canonical column that is read directly."""
        self.expressions: dict[str, str] = {}
        """The expression of each canonical column that is computed."""
        for canonical_column, source in config.log_columns.items():
            if is_column_name(source):
                self.source_names[canonical_column] = source.replace("`", "")
            else:
                self.expressions[canonical_column] = source

        self.identifiers = extract_identifiers(" ".join(self.expressions.values()))
        """The identifiers in all expressions."""
        numeric_expressions = " ".join(
            expression
            for canonical_column, expression in self.expressions.items()
            if canonical_column not in STRING_COLUMNS
        )
        self.numeric_identifiers = set(map(str.lower, extract_identifiers(numeric_expressions)))
        """The lowercase identifiers in timestamp and number expressions. Others may hold ids."""
        self.requested_columns = list(
            dict.fromkeys([*self.source_names.values(), *self.identifiers])
        )
        """The names of the columns to read from each file."""


def is_column_name(source: str) -> bool:
    """Return whether the `columns` value `source` is a name or nested path, not an expression."""
    return _COLUMN_NAME_PATTERN.fullmatch(source) is not None


def normalize_column_name(name: str) -> str:
    """Return `name` without case and separators: `Player ID` and `player_id` give `playerid`."""
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()


def extract_identifiers(expression: str) -> list[str]:
    """Return the possible column and field names in `expression`, unique ignoring case.

    The result can include SQL keywords, which are harmless.
    """
    identifier_by_lowercase = {}
    for subscript_key, quoted_identifier in _REFERENCE_PATTERN.findall(expression):
        identifier = subscript_key or quoted_identifier.strip("`")
        if identifier and not identifier.isdigit():
            identifier_by_lowercase[identifier.lower()] = identifier
    return list(identifier_by_lowercase.values())
