"""Running functions as Spark tasks, which pass their arrays through the work area."""

from amble.engine.blocks import Block, concatenate, deal, take
from amble.engine.executor import Executor
from amble.engine.parquet import Parquet
from amble.engine.worker import Ref, Worker

__all__ = ["Block", "Executor", "Parquet", "Ref", "Worker", "concatenate", "deal", "take"]
