"""Running functions as Spark tasks, which pass their arrays through the work area."""

from amble.tasks.blocks import Block, concatenate, deal, take
from amble.tasks.cluster import Cluster
from amble.tasks.parquet import Parquet
from amble.tasks.worker import Ref, Worker

__all__ = ["Block", "Cluster", "Parquet", "Ref", "Worker", "concatenate", "deal", "take"]
