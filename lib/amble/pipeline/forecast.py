"""What a run would read and cost, found without training and without touching the output."""

import math
import tempfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from amble.adsorption.seeds import place_seeds
from amble.api.recommendations import recommend_need
from amble.config import Config
from amble.config.embedding import WALKING_METHODS
from amble.engine.plan import Need, Plan, choose
from amble.errors import InputError
from amble.graph import Graph, Operator, on_shards
from amble.graph.components import components_of
from amble.graph.hubs import hubs
from amble.pipeline.foresight import needs
from amble.pipeline.run import Run
from amble.pipeline.running import opened
from amble.pipeline.stages.read import snapshots
from amble.storage import Folder

DRIVER = 150 << 20
JVM = 650 << 20
_WORKER_AT_REST = 200 << 20


@dataclass(frozen=True)
class Forecast:
    """`plans` has a plan, or the reason that there is none. `memory` is for local mode, in all."""

    inputs: dict[str, dict[str, Any]]
    graph: dict[str, Any]
    plans: dict[str, Plan | str]
    memory: int
    disk: int
    spark: dict[str, str]


def forecast(config: Config, date: str | None) -> Forecast:
    with opened(config, date) as run, tempfile.TemporaryDirectory() as local:
        shared = Folder.at(local) if run.engine.is_on_this_machine else run.work
        run.work = run.leases = shared.fresh("plan")
        try:
            return _forecast(run)
        finally:
            run.close()
            run.work.remove()


def _forecast(run: Run) -> Forecast:
    inputs, found = run.record("read").outcome.facts, {}
    disk = sum(run.record("read").sizes.values())
    plans: dict[str, Plan | str] = {}
    wanted: dict[str, Need] = {}
    if "graph" in run.stages:
        graph, built = run.product("graph"), run.record("graph")
        assert built.outcome.plan
        plans["graph"], wanted = built.outcome.plan, needs(run, graph.size)
        found = graph.counts | _survey(run, graph, built.outcome.plan.shards)
        disk += sum(built.sizes.values()) + _disk(run, graph, found.get("labels", 0))
    if "recommend" in run.stages:
        wanted["recommend"] = recommend_need(run.executor, snapshots(run), run.config)
    for stage, need in wanted.items():
        try:
            plans[stage] = choose(need, run.config, run.resources)
        except InputError as refusal:
            plans[stage] = str(refusal)
    cores, made = run.resources.cores, [plan for plan in plans.values() if isinstance(plan, Plan)]
    peak = max((plan.memory * min(plan.shards, cores) for plan in made), default=0)
    on_spark = run.engine.uses_spark or any(plan.shards > 1 for plan in made)
    refused = [need.replicated for stage, need in wanted.items() if isinstance(plans[stage], str)]
    per_process = max(
        [plan.memory for plan in made] + [int(1.2 * need) for need in refused] + [1 << 29]
    )
    return Forecast(
        inputs,
        found,
        plans,
        peak + (DRIVER + JVM + _WORKER_AT_REST * (cores - 1) if on_spark else 0),
        disk,
        _settings(per_process, cores),
    )


def _survey(run: Run, graph: Graph, shards: int) -> dict[str, Any]:
    seeds = snapshots(run).get("seeds")

    def program(operator: Operator) -> dict[str, Any]:
        facts: dict[str, Any] = {"hubs": hubs(operator, 5)}
        if shards == 1:
            (sizes,) = operator.collect(
                lambda shard: np.bincount(components_of(shard, shard.outgoing))
            )
            facts |= {"components": len(sizes), "largest_component": int(sizes.max())}
        if seeds:
            placed = place_seeds(operator, seeds, max_unmatched=1)
            facts |= {"seeds": placed.count, "labels": len(placed.labels)}
            facts |= {"unmatched_seeds": placed.unmatched, "such_as": placed.examples}
        return facts

    return on_shards(run.executor, graph, shards, program)


def _disk(run: Run, graph: Graph, labels: int) -> int:
    """Work files and tables. While publishing, a table and the model exist twice."""
    config, per_vertex = run.config, 0
    steps = config.walks.count * config.walks.length
    if "walks" in run.stages:
        per_vertex += 4 * steps + 2 * 6 * steps * config.walks.publish
    if "embed" in run.stages:
        copies = 3 + 4 * (config.embedding.method in WALKING_METHODS)
        per_vertex += 4 * config.embedding.dimensions * copies
    per_vertex += 2 * 14 * min(labels, config.adsorption.top_k)
    return per_vertex * graph.size.vertices


def _settings(per_process: int, cores: int) -> dict[str, str]:
    gigabytes = math.ceil(per_process * 1.25 / 2**30)
    return {
        "memory": f"{gigabytes}GiB",
        "spark.executor.cores": str(cores),
        "spark.executor.memory": "2g",
        "spark.executor.memoryOverhead": f"{gigabytes + math.ceil(cores / 4)}g",
    }
