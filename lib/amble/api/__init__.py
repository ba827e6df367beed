"""The Python interface: three models, and functions that return Spark DataFrames."""
