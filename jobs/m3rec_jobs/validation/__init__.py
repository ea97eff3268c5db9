"""Data quality checks of a run's input logs and output tables, using Great Expectations."""

import sys
from importlib import import_module

# Great Expectations tries to import Spark Connect, which the checks do not use. That import warns
# about pandas, and under `python -c` PySpark 4.3 assumes a doctest and exits the process.
if "pyspark.sql.connect" not in sys.modules:
    sys.modules["pyspark.sql.connect"] = None  # type: ignore[assignment]
    import_module("great_expectations")
    del sys.modules["pyspark.sql.connect"]
