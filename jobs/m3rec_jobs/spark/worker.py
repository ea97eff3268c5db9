"""The `spark.python.daemon.module`: start Python workers from the installed PySpark package.

By default they import Spark's zipped copy. A zip file has no compiled bytecode, and Spark makes
Python reread its index before every task.
"""

import gc
import sys

GC_THRESHOLD_OBJECTS = 20_000
"""The same as on the driver. Less frequent garbage collection speeds up imports."""

if __name__ == "__main__":
    sys.path = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()
    gc.set_threshold(GC_THRESHOLD_OBJECTS)

    from pyspark.daemon import manager

    manager()
