"""Running functions as tasks, on this process's threads or on Spark.

Tasks pass their arrays through the work area. Importing this package does not import pyspark.
"""

from amble.engine.blocks import Block, concatenate, deal, take
from amble.engine.choice import Engine
from amble.engine.executor import Executor
from amble.engine.parquet import Parquet
from amble.engine.worker import Ref, Worker

__all__ = ["Block", "Engine", "Executor", "Parquet", "Ref", "Worker", "concatenate", "deal", "take"]
