"""Walk the graph."""

from amble.api.embedding import make_walks
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.tasks import Cluster
from amble.walks import Corpus

Product = Corpus


def run(run: Run, cluster: Cluster) -> Outcome:
    graph = run.product("graph")
    corpus, plan = make_walks(cluster, graph, run.config)
    tables = {"walks": corpus.table(cluster, graph)} if run.config.walks.publish else {}
    return Outcome(corpus, tables, {"walks": graph.size.vertices * corpus.count}, plan=plan)
