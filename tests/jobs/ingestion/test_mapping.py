"""Interpreting the `columns` setting."""

from m3rec_jobs.ingestion.mapping import is_column_name


def test_is_column_name_accepts_names_and_nested_paths():
    for name in ["user.id", "Player ID", "user-id", "@timestamp", "`Price (EUR)`", "玩家"]:
        assert is_column_name(name), name


def test_is_column_name_rejects_expressions():
    for expression in ["a - b", "a[0]", "'buy'", "1", "case when a then b end", "f(x)"]:
        assert not is_column_name(expression), expression
