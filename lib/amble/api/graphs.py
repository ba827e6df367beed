"""From snapshots to a graph, with its filters applied."""

import logging
from collections.abc import Sequence

from amble.config import Settings
from amble.engine import Executor, Worker
from amble.engine.plan import Need, Plan, announce
from amble.graph import Graph, Operator
from amble.graph.building import build
from amble.graph.hubs import without_hubs
from amble.inputs import Snapshot

log = logging.getLogger(__name__)


def graph_need(rows: int) -> Need:
    return Need("graph", 170 * rows, 170 * rows)


def build_graph(
    executor: Executor, edges: Sequence[Snapshot], vertices: Snapshot | None, settings: Settings
) -> tuple[Graph, Plan]:
    options = settings.graph
    rows = sum(table.rows for table in edges) + (vertices.rows if vertices else 0)
    plan = announce(graph_need(rows), settings, executor.resources)

    def program(worker: Worker) -> Graph:
        graph = build(worker, edges, vertices, options, plan.shards)
        if options.max_degree:
            graph = without_hubs(Operator(worker, graph, plan.shards), options.max_degree)
        return graph

    graph = executor.run(program, plan.shards)
    if options.min_core or options.largest_component:
        from amble.graph.frames import filtered  # It imports pyspark.

        graph = filtered(executor, graph, options, plan.shards)
    counts = (
        f"{name.replace('_', ' ')} {count:,}" for name, count in graph.counts.items() if count
    )
    log.info("graph: %s", "; ".join(counts))
    if graph.dropped_hubs:
        log.warning("graph.max_degree dropped vertices such as %s", ", ".join(graph.dropped_hubs))
    return graph, plan
