"""Parse ids and numbers from columns of any supported type or number format."""

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_schemas.errors import InputError

_MISSING_VALUE_TOKENS = pa.array(["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"])
# Whitespace, currency symbols, and apostrophes used as thousands separators.
_IGNORED_CHARACTER_PATTERN = r"[\s\p{Zs}\p{Sc}'\x{2019}]"
# A Unicode minus sign, or the parentheses of accounting notation.
_ALTERNATIVE_NEGATIVE_PATTERN = r"^\x{2212}(.*)$|^\((.*)\)$"
# One separator before exactly three digits, which may be a decimal or a thousands separator.
_AMBIGUOUS_NUMBER_PATTERN = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_NUMBER_PATTERN_BY_DECIMAL = {
    "point": r"^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d\d\d?)*,\d{3})(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$",
    "comma": r"^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:e[-+]?\d+)?$",
}


def parse_strings(values: pa.Array) -> pa.Array:
    """Return `values` as strings. Text is unchanged, except that blank text becomes null."""
    if pa.types.is_floating(values.type):
        return _format_floats(values)
    text = values.cast(pa.string())
    is_blank = pc.or_(pc.equal(text, ""), pc.utf8_is_space(text))
    return pc.if_else(is_blank, None, text) if is_blank.true_count else text


def parse_numbers(values: pa.Array, decimal: str | None, is_decimal_comma_likely: bool) -> pa.Array:
    """Return `values` as float64: null for a missing value, and infinity for an invalid one.

    Args:
        values: Numbers, or strings that may have currency symbols and thousands separators.
        decimal: The decimal separator, "point" or "comma", or None to infer it from `values`.
        is_decimal_comma_likely: Whether "1.234" is ambiguous even if no value has a decimal comma.

    Raises:
        InputError: `decimal` is None, and `values` need a separator but do not determine one.
    """
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return _nullify_nan(values.cast(pa.float64(), safe=False))
    text = values.cast(pa.string())
    if decimal == "point" or not (decimal or is_decimal_comma_likely):
        try:
            return _nullify_nan(text.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    encoded_text = text.dictionary_encode()
    numbers = _parse_formatted_numbers(encoded_text.dictionary, decimal, is_decimal_comma_likely)
    return numbers.take(encoded_text.indices)


def _format_floats(values: pa.Array) -> pa.Array:
    """Return the floats `values` as strings, with integral ones formatted as integers.

    pandas stores an integer column with nulls as floats, and a cast would format 10**15 as 1e+15.
    """
    is_int64 = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
    integers = pc.if_else(is_int64, values, None).cast(pa.int64(), safe=False)
    return pc.coalesce(integers.cast(pa.string()), _nullify_nan(values).cast(pa.string()))


def _nullify_nan(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_nan(values), None, values)


def _parse_formatted_numbers(
    raw_text: pa.Array, decimal: str | None, is_decimal_comma_likely: bool
) -> pa.Array:
    text = pc.replace_substring_regex(pc.utf8_lower(raw_text), _IGNORED_CHARACTER_PATTERN, "")
    text = pc.replace_substring_regex(text, _ALTERNATIVE_NEGATIVE_PATTERN, r"-\1\2")
    is_valid_by_decimal = {
        separator: pc.match_substring_regex(text, pattern)
        for separator, pattern in _NUMBER_PATTERN_BY_DECIMAL.items()
    }
    if decimal is None:
        separators = _infer_decimal_separators(
            raw_text, text, is_valid_by_decimal, is_decimal_comma_likely
        )
    else:
        separators = [decimal]
    plain_text_by_decimal = {
        "point": pc.replace_substring(text, ",", ""),
        "comma": pc.replace_substring(pc.replace_substring(text, ".", ""), ",", "."),
    }
    numbers_per_separator = []
    for separator in separators:
        plain_text = plain_text_by_decimal[separator]
        valid_text = pc.if_else(is_valid_by_decimal[separator], plain_text, None)
        numbers_per_separator.append(valid_text.cast(pa.float64()))
    numbers = pc.coalesce(*numbers_per_separator, float("inf"))
    return pc.if_else(pc.is_in(text, _MISSING_VALUE_TOKENS), None, numbers)


def _infer_decimal_separators(
    raw_text: pa.Array,
    text: pa.Array,
    is_valid_by_decimal: dict[str, pa.Array],
    is_decimal_comma_likely: bool,
) -> list[str]:
    """Return the decimal separators that some value in `text` requires, or else "point".

    `raw_text` is `text` before normalization, and is quoted in the error message.
    """
    required_separators = []
    if pc.and_not(is_valid_by_decimal["point"], is_valid_by_decimal["comma"]).true_count:
        required_separators.append("point")
    if pc.and_not(is_valid_by_decimal["comma"], is_valid_by_decimal["point"]).true_count:
        required_separators.append("comma")

    is_ambiguous = pc.match_substring_regex(text, _AMBIGUOUS_NUMBER_PATTERN)
    if not is_decimal_comma_likely and "comma" not in required_separators:
        # Without evidence of decimal commas, "1.234" has a decimal point.
        is_ambiguous = pc.and_(is_ambiguous, pc.match_substring(text, ","))
    if len(required_separators) != 1 and is_ambiguous.true_count:
        raise InputError(
            f"the number '{raw_text.filter(is_ambiguous)[0]}' may have a decimal or a thousands "
            "separator; set `decimal: point` or `decimal: comma` in the game file"
        )
    return required_separators or ["point"]
