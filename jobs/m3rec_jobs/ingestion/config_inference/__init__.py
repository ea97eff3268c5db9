"""Infer a draft game file from the contents of the logs, for `m3rec init`."""
