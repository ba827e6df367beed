"""Make the vectors, in the space of the dates that are already published."""

from amble.api.embedding import make_embedding
from amble.api.graph_embeddings import has_graphs, pool
from amble.embedding.embedder import Earlier
from amble.embedding.space import Stored
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.storage.output import Manifest
from amble.tasks import Block, Cluster

Product = Block
_MODEL = "model-"


def run(run: Run, cluster: Cluster) -> Outcome:
    graph, options, base = run.product("graph"), run.config.embedding, anchor(run)
    corpus = run.product("walks") if "walks" in run.stages else None
    shape = {"method": options.method, "dimensions": options.dimensions}
    comparable = base and shape.items() <= base["stages"]["embed"]["facts"].items()
    earlier = _earlier(run, base) if base and comparable else None
    embedding, plan = make_embedding(cluster, graph, run.config, corpus, earlier, with_model=True)
    model = embedding.model.files if embedding.model else ()
    files = {f"{_MODEL}{at:05}.parquet": name for at, name in enumerate(model)} | embedding.files
    joined = base and {
        "date": base["date"],
        "run": base["run"],
        "space": base["stages"]["embed"]["facts"]["space"],
    }
    facts = shape | embedding.facts | {"aligned_to": joined}
    tables = {"embeddings": embedding.table}
    if has_graphs(graph):
        tables["graph_embeddings"] = pool(cluster, graph, run.config)
    return Outcome(embedding.vectors, tables, facts, files=files, plan=plan)


def depends(run: Run) -> str | None:
    base = anchor(run)
    return base["run"] if base else None


def anchor(run: Run) -> Manifest | None:
    """The date whose space is joined: the parent or, for a backfill before the first, the next."""
    if run.config.embedding.new_space:
        return None
    later = run.output.complete([date for date in run.output.dates() if date > str(run.date)])
    return run.earlier("embed") or next((m for m in later if "embed" in m["stages"]), None)


def _earlier(run: Run, base: Manifest) -> Earlier:
    root, options, stage = run.output.root, run.config.embedding, base["stages"]["embed"]
    vectors = Stored(root, base["tables"]["embeddings"]["files"], "embedding", options.dimensions)
    files = [path for name, path in stage["files"].items() if name.startswith(_MODEL)]
    # A later date's model would leak the future into this one.
    if not (files and options.warm_start and base["date"] < str(run.date)):
        return Earlier(stage["facts"]["space"], vectors)
    return Earlier(
        stage["facts"]["space"],
        vectors,
        Stored(root, files, "model", stage["facts"]["model_width"]),
    )
