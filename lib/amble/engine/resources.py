"""What a task can count on, from Spark's settings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import psutil

_LOCAL = re.compile(r"local(?:\[(\d+|\*)(?:, *\d+)?\])?")
_LOCAL_SHARE = 0.7  # The rest is for the JVM and the system.
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Resources(NamedTuple):
    """The cores of one executor, and the bytes that one Python process on it may use."""

    cores: int
    memory: int

    @staticmethod
    def is_local(conf: Mapping[str, str]) -> bool:
        return bool(_LOCAL.fullmatch(conf["spark.master"]))

    @classmethod
    def of(cls, conf: Mapping[str, str], memory: int | None = None) -> Self:
        master = conf["spark.master"]
        if local := _LOCAL.fullmatch(master):
            cores = _machine_cores() if local[1] == "*" else int(local[1] or 1)
            return cls(cores, memory or int(_machine_memory() * _LOCAL_SHARE))
        cores = int(conf.get("spark.executor.cores", 1))
        if granted := conf.get("spark.executor.pyspark.memory"):
            return cls(cores, memory or _bytes(granted) // cores)  # Spark caps each worker so.
        heap = _bytes(conf.get("spark.executor.memory", "1g"))
        if master.startswith(("spark://", "local-cluster")):  # These enforce no limit.
            return cls(cores, memory or heap)
        factor = conf.get("spark.executor.memoryOverheadFactor", 0.1 if master == "yarn" else 0.4)
        overhead = conf.get("spark.executor.memoryOverhead")
        granted_bytes = _bytes(overhead) if overhead else max(int(heap * float(factor)), 384 << 20)
        return cls(cores, memory or granted_bytes)


def _machine_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _machine_memory() -> int:
    limit = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else "max"
    total = psutil.virtual_memory().total
    return total if limit == "max" else min(total, int(limit))


def _bytes(size: str) -> int:
    """A memory size as Spark writes it, in MiB unless it has a unit."""
    digits = size.lower().rstrip("kmgtpb")
    unit = size.lower()[len(digits) :][:1] or "m"
    return int(digits) << 10 * "bkmgtp".index(unit)
