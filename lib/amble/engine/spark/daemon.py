"""Spark's Python daemon, with the libraries loaded once for all the workers that it forks."""

import importlib
import runpy
import sys

if __name__ == "__main__":
    # Spark puts its zipped pyspark first, which has no compiled files. The driver's own has.
    sys.path.sort(key=lambda path: path.endswith("pyspark.zip"))
    for library in ("amble.graph", "pandas"):
        importlib.import_module(library)
    runpy.run_module("pyspark.daemon", run_name="__main__")
