"""The choice of plan: how many shards a stage gets, from an estimate of its memory."""

import logging
import math
from typing import TYPE_CHECKING, NamedTuple

from amble.config import Settings
from amble.engine.resources import Resources
from amble.errors import InputError

if TYPE_CHECKING:
    from amble.graph import Size

log = logging.getLogger(__name__)

PROCESS = 250 << 20  # A Python worker with its libraries loaded.
MAX_SHARDS = 4096
_SHARD_OVERHEAD = 1.5  # Parcels in flight, and shards that are not quite even.


class MemoryEstimate(NamedTuple):
    """The bytes of a stage's arrays on one shard and summed over many; None if it cannot split.

    `least` is what one task holds however many shards there are.
    """

    stage: str
    replicated: int
    partitioned: int | None
    least: int = 0


class Plan(NamedTuple):
    """The shards, the bytes that a process is expected to reach, and why."""

    shards: int
    memory: int
    reason: str

    @property
    def name(self) -> str:
        return "replicated" if self.shards == 1 else "partitioned"


def choose(need: MemoryEstimate, settings: Settings, resources: Resources) -> Plan:
    """Raises `InputError` if the stage cannot fit in the plan that is asked for."""
    whole, limit = need.replicated + PROCESS, resources.memory
    sizes = f"it needs about {size(whole)} in one process, which may use {size(limit)}"
    if whole <= limit and (settings.plan != "partitioned" or need.partitioned is None):
        return Plan(1, whole, sizes)
    if need.partitioned is None:
        raise InputError(
            f"{need.stage} runs in one process and cannot fit: {sizes}. Raise `memory`, or choose "
            "a method or trainer that can be partitioned"
        )
    if settings.engine == "local":
        raise InputError(
            f"{need.stage} needs Spark, which `engine: local` rules out: {sizes}. Use `engine: "
            "auto`, or raise `memory`"
        )
    if settings.plan == "replicated":
        raise InputError(
            f"{need.stage} cannot fit in the replicated plan: {sizes}. Use `plan: auto`, or raise "
            "`memory`"
        )
    total = need.partitioned * _SHARD_OVERHEAD
    room = max(1, (limit - PROCESS) // resources.cores)  # An executor runs a task on each core.
    shards = settings.shards or min(MAX_SHARDS, max(2, resources.cores, math.ceil(total / room)))
    each = max(int(total / shards), need.least) + PROCESS
    if each > limit:
        raise InputError(
            f"{need.stage} cannot fit: each of {shards} shards needs about {size(each)}, and a "
            f"process may use {size(limit)}. Raise `memory`, `shards` or `embedding.buckets`"
        )
    return Plan(shards, each, "the settings ask for it" if whole <= limit else sizes)


def received_rows(graph: "Size", settings: Settings) -> int:
    """The rows that all shards receive in a product: one for each edge, or else every vertex's."""
    return min(graph.edges, (settings.shards or MAX_SHARDS) * graph.vertices)


def announce(need: MemoryEstimate, settings: Settings, resources: Resources) -> Plan:
    plan = choose(need, settings, resources)
    shards = f" on {plan.shards} shards" if plan.shards > 1 else ""
    log.info("%s: %s%s; %s", need.stage, plan.name, shards, plan.reason)
    return plan


def size(count: float) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"
