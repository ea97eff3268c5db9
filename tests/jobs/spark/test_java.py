import sys

import pytest

from m3rec_jobs.spark.java import find_java_home
from m3rec_schemas.errors import InputError


@pytest.mark.parametrize("version", [None, "1.8", "11"])
def test_find_java_home_rejects_missing_or_outdated_java(tmp_path, monkeypatch, version):
    if version:
        executable = tmp_path / "java"
        executable.write_text(f"#!/bin/sh\necho '    java.specification.version = {version}' >&2")
        executable.chmod(0o755)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(InputError, match="Java 17 or later"):
        find_java_home()
