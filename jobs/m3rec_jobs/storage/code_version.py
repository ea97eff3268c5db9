"""The versions of the installed code and of the cache that it writes."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

CACHE_VERSION = 2
"""The format of a run's models and intermediate tables. Increment it when that format changes.

A run neither starts from nor resumes a run with another version; it trains from scratch.
"""


@cache
def compute_code_version() -> str:
    """Return the package version with a hash of the source files, such as `0.1.0+1a2b3c4d`."""
    digest = hashlib.sha256()
    for package in ("m3rec_core", "m3rec_schemas", "m3rec_jobs"):
        for source_file in sorted(Path(str(files(package))).rglob("*.py")):
            digest.update(source_file.read_bytes())
    return f"{version('m3rec')}+{digest.hexdigest()[:8]}"
