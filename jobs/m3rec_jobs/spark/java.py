"""Find the Java runtime for Spark. The Makefile imports this module too."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from m3rec_schemas.errors import InputError

MIN_JAVA_VERSION = 17


def find_java_home() -> Path:
    """Return the home directory of the first Java runtime of `MIN_JAVA_VERSION` or later.

    The search order is JAVA_HOME, the runtime that `make` installs in the virtual environment,
    and PATH.
    """
    java_homes = [os.environ.get("JAVA_HOME"), Path(sys.prefix) / "java" / "lib" / "jvm"]
    commands = [f"{java_home}/bin/java" for java_home in java_homes if java_home]
    for command in [*commands, "java"]:
        executable = shutil.which(command)
        if not executable:
            continue
        properties = _read_java_properties(executable)
        if float(properties.get("specification.version", 0)) >= MIN_JAVA_VERSION:
            return Path(properties["home"])
    raise InputError(
        f"Spark needs Java {MIN_JAVA_VERSION} or later, and there is none in JAVA_HOME or on PATH. "
        "Install one: `sudo apt-get install default-jre-headless`, or "
        "`brew install --cask temurin@17`"
    )


def _read_java_properties(executable: str) -> dict[str, str]:
    """Return the `java.*` system properties of `executable`, without that prefix."""
    command = [executable, "-XshowSettings:properties", "-version"]
    output = subprocess.run(command, capture_output=True, text=True).stderr
    return dict(re.findall(r"^\s*java\.(\S+) = (.*)$", output, re.MULTILINE))
