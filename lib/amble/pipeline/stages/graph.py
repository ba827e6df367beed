"""Number the vertices and cut the edges into shards."""

from amble.api.graphs import build_graph
from amble.engine import Executor
from amble.graph import Graph
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run, digest
from amble.pipeline.stages.read import snapshots

Product = Graph


def run(run: Run, executor: Executor) -> Outcome:
    inputs = snapshots(run)
    tables = [snapshot for name, snapshot in inputs.items() if name.startswith("edges")]
    graph, plan = build_graph(executor, tables, inputs.get("vertices"), run.config)
    origin = [table.fingerprint for table in tables], run.config.graph.model_dump()
    facts = {**graph.counts, "dropped_hubs": graph.dropped_hubs, "fingerprint": digest(origin)}
    return Outcome(graph, facts=facts, plan=plan)
