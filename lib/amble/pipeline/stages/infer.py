"""Make vectors for new vertices, from those that another pipeline published."""

from amble.embedding.inference import CORRECTION, infer
from amble.embedding.space import Stored
from amble.engine import Executor
from amble.engine.plan import Need, announce
from amble.errors import InputError
from amble.graph import on_shards
from amble.output.layout import Manifest, Output, has_trained_vectors
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run


def run(run: Run, executor: Executor) -> Outcome:
    graph, (source, manifest) = run.product("graph"), _published(run)
    trained = manifest["stages"]["embed"]
    space, width = trained["facts"]["space"], trained["facts"]["dimensions"]
    vectors = Stored(source.root, manifest["tables"]["embeddings"]["files"], "embedding", width)
    whole = 20 * width * graph.size.vertices + 60 * graph.size.edges
    need = Need("infer", whole, whole + 4 * width * graph.size.edges)
    plan = announce(need, run.config, run.resources)
    correction = trained["files"][CORRECTION]
    table = on_shards(executor, graph, plan.shards, infer, vectors, correction, space)
    facts = {"space": space, "source": {"date": manifest["date"], "run": manifest["run"]}}
    return Outcome(tables={"embeddings": table}, facts=facts, plan=plan)


def depends(run: Run) -> str:
    return _published(run)[1]["run"]


def _published(run: Run) -> tuple[Output, Manifest]:
    """The latest trained vectors that are no later than the run."""
    assert run.config.infer
    source = Output.at(run.config.infer.source, run.conf)
    dates = [date for date in source.dates() if date <= str(run.date)]
    for manifest in source.complete(dates[::-1]):
        if has_trained_vectors(manifest):
            return source, manifest
    raise InputError(f"{source.root} has no trained vectors of {run.date} or earlier")
