"""Number the vertices and cut the edges into shards."""

from amble.api.embedding import embedding_need, walks_need
from amble.api.friends import friends_need
from amble.api.graphs import build_graph, edge_rows
from amble.api.labels import labels_need
from amble.api.neighbors import clusters_need, neighbors_need
from amble.api.plan import Need, choose
from amble.graph import Graph, Size
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run, digest
from amble.pipeline.stages.read import snapshots
from amble.tasks import Cluster

Product = Graph


def run(run: Run, cluster: Cluster) -> Outcome:
    inputs = snapshots(run)
    tables = [snapshot for name, snapshot in inputs.items() if name.startswith("edges")]
    edges = [
        edge_rows(snapshot, source.src_type, source.dst_type, source.weight)
        for snapshot, source in zip(tables, run.config.input.edges, strict=True)
    ]
    graph, plan = build_graph(cluster, edges, inputs.get("vertices"), run.config)
    origin = [table.fingerprint for table in tables], run.config.graph.model_dump()
    facts = {**graph.counts, "dropped_hubs": graph.dropped_hubs, "fingerprint": digest(origin)}
    return Outcome(graph, facts=facts, plan=plan)


def needs(run: Run, size: Size) -> dict[str, Need]:
    """The memory of the stages that work on the graph."""
    estimates = {
        "walks": lambda: walks_need(size, run.config),
        "embed": lambda: embedding_need(size, run.config),
        "neighbors": lambda: neighbors_need(size, run.config),
        "clusters": lambda: clusters_need(size, run.config),
        "friends": lambda: friends_need(size, run.config),
        "adsorb": lambda: labels_need(size, snapshots(run)["seeds"], run.config),
    }
    return {stage: estimate() for stage, estimate in estimates.items() if stage in run.stages}


def refuse_what_cannot_fit(run: Run) -> None:
    """Before any long work, as soon as the graph's size is known."""
    for need in needs(run, run.product("graph").size).values():
        choose(need, run.config, run.resources)
