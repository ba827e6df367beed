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
    """The bytes of a stage's arrays: `replicated` on one shard, `partitioned` summed over many.

    `partitioned` is None for a stage that cannot be split. `least` is what one task holds however
    many shards there are.
    """

    stage: str
    replicated: int
    partitioned: int | None
    least: int = 0


class Plan(NamedTuple):
    """The number of shards, the bytes that a process is expected to reach, and the reason."""

    shards: int
    memory: int
    reason: str

    @property
    def name(self) -> str:
        return "replicated" if self.shards == 1 else "partitioned"


def choose(estimate: MemoryEstimate, settings: Settings, resources: Resources) -> Plan:
    """Choose a plan. Raise `InputError` if the stage fits in none that the settings allow."""
    whole, limit = estimate.replicated + PROCESS, resources.memory
    sizes = f"it needs about {size(whole)} in one process, which may use {size(limit)}"
    if whole <= limit and (settings.plan != "partitioned" or estimate.partitioned is None):
        return Plan(1, whole, sizes)
    if estimate.partitioned is None:
        raise InputError(
            f"{estimate.stage} runs in one process and cannot fit: {sizes}. Raise `memory`, or "
            "choose a method or trainer that can be partitioned"
        )
    if settings.engine == "local":
        raise InputError(
            f"{estimate.stage} needs Spark, which `engine: local` rules out: {sizes}. Use `engine: "
            "auto`, or raise `memory`"
        )
    if settings.plan == "replicated":
        raise InputError(
            f"{estimate.stage} cannot fit in the replicated plan: {sizes}. Use `plan: auto`, or "
            "raise `memory`"
        )
    total = estimate.partitioned * _SHARD_OVERHEAD
    room = max(1, (limit - PROCESS) // resources.cores)  # An executor runs a task on each core.
    shards = settings.shards or min(MAX_SHARDS, max(2, resources.cores, math.ceil(total / room)))
    each = max(int(total / shards), estimate.least) + PROCESS
    if each > limit:
        raise InputError(
            f"{estimate.stage} cannot fit: each of {shards} shards needs about {size(each)}, and a "
            f"process may use {size(limit)}. Raise `memory`, `shards` or `embedding.buckets`"
        )
    return Plan(shards, each, "the settings ask for it" if whole <= limit else sizes)


def received_rows(graph: "Size", settings: Settings) -> int:
    """The most rows that all shards together receive in a product with the graph's matrix.

    That is one for each edge, but no shard receives a vertex's row twice.
    """
    return min(graph.edges, (settings.shards or MAX_SHARDS) * graph.vertices)


def choose_and_log(estimate: MemoryEstimate, settings: Settings, resources: Resources) -> Plan:
    plan = choose(estimate, settings, resources)
    shards = f" on {plan.shards} shards" if plan.shards > 1 else ""
    log.info("%s: %s%s; %s", estimate.stage, plan.name, shards, plan.reason)
    return plan


def size(count: float) -> str:
    """A number of bytes as text for a message."""
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"
