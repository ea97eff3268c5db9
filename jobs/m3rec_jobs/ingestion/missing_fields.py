"""Extend a Spark schema with the fields that an expression references and a file lacks.

Log files differ in their columns, but Spark rejects an expression that references a missing one.
Each struct therefore gets every field that the expression could access. Added fields read as null.
"""

import re
from collections import defaultdict

from pyspark.sql.types import ArrayType, DataType, StringType, StructField, StructType

from m3rec_jobs.ingestion.mapping import (
    IDENTIFIER_PATTERN,
    SUBSCRIPT_KEY_PATTERN,
    extract_identifiers,
)

MAX_PLACEHOLDER_DEPTH = 6

_ARRAY_FUNCTIONS = "filter|transform|exists|forall|aggregate|get|size|element_at|try_element_at"
# Captures a name that is indexed by position, or is the first argument of an array function.
_ARRAY_USE_PATTERN = (
    rf"({IDENTIFIER_PATTERN})\[\d"
    rf"|\b(?:{_ARRAY_FUNCTIONS})\(\s*(?:{IDENTIFIER_PATTERN}\.)*({IDENTIFIER_PATTERN})\s*[,)]"
)
# Captures the parent and the field of each access. The lookahead lets accesses be chained.
_FIELD_ACCESS_PATTERN = rf"({IDENTIFIER_PATTERN})\.(?=({IDENTIFIER_PATTERN}))"


def add_missing_fields(schema: StructType, expression: str) -> StructType:
    """Return `schema` with a placeholder for each missing column or field in `expression`."""
    column_names = set(map(str.lower, extract_identifiers(expression)))
    extended_schema = _SchemaExtender(expression).extend_type(schema, column_names, depth=0)
    assert isinstance(extended_schema, StructType)
    return extended_schema


class _SchemaExtender:
    """Adds fields to Spark types, with types inferred from their use in `expression`."""

    def __init__(self, expression: str) -> None:
        # Rewrite parent['key'] as parent.`key`, so that there is one syntax for field access.
        self._expression = re.sub(SUBSCRIPT_KEY_PATTERN, r".`\1`", expression).lower()
        self._fields_by_parent: dict[str, set[str]] = defaultdict(set)
        for parent, field in re.findall(_FIELD_ACCESS_PATTERN, self._expression):
            self._fields_by_parent[parent.strip("`")].add(field.strip("`"))
        # Lambdas and functions access array elements without a parent name, so an element
        # receives every field that is accessed anywhere.
        self._all_fields = {
            field.strip("`") for field in re.findall(rf"\.({IDENTIFIER_PATTERN})", self._expression)
        }
        self._array_names = {
            (indexed_name or argument_name).strip("`")
            for indexed_name, argument_name in re.findall(_ARRAY_USE_PATTERN, self._expression)
        }

    def extend_type(self, data_type: DataType, required_fields: set[str], depth: int) -> DataType:
        """Return `data_type`, at nesting level `depth`, with the lowercase `required_fields`."""
        if isinstance(data_type, ArrayType):
            return ArrayType(self.extend_type(data_type.elementType, self._all_fields, depth))
        if not isinstance(data_type, StructType):
            return data_type
        field_types = {field.name: field.dataType for field in data_type}
        for name in sorted(required_fields - set(map(str.lower, field_types))):
            field_types[name] = self._infer_placeholder_type(name, depth)
        fields = []
        for name, field_type in field_types.items():
            nested_fields = self._fields_by_parent.get(name.lower(), set())
            fields.append(StructField(name, self.extend_type(field_type, nested_fields, depth + 1)))
        return StructType(fields)

    def _infer_placeholder_type(self, name: str, depth: int) -> DataType:
        if depth > MAX_PLACEHOLDER_DEPTH:
            return StringType()
        if name in self._array_names:
            element_access_pattern = rf"{re.escape(name)}`?(?:\[\d+\]\.|\s*,.*[\w\])]\.)"
            if self._all_fields and re.search(element_access_pattern, self._expression):
                return ArrayType(StructType())
            return ArrayType(StringType())
        return StructType() if self._fields_by_parent.get(name) else StringType()
