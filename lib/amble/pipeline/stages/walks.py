"""Walk the graph."""

from amble.api.embedding import make_walks
from amble.engine import Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.walks import Corpus

Product = Corpus


def run(run: Run, executor: Executor) -> Outcome:
    graph = run.product("graph")
    corpus, plan = make_walks(executor, graph, run.config)
    tables = {"walks": corpus.table(executor, graph)} if run.config.walks.publish else {}
    return Outcome(corpus, tables, {"walks": graph.size.vertices * corpus.count}, plan=plan)
