"""Make the vectors, in the space of the dates that are already published."""

from typing import Any

from amble.api.embedding import make_embedding
from amble.api.graph_embeddings import has_graphs, pool
from amble.embedding.embedder import Earlier
from amble.embedding.space import Stored
from amble.errors import CheckError
from amble.pipeline.checks import leaves_space
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.storage.output import Manifest
from amble.tasks import Block, Cluster

Product = Block
_MODEL = "model-"


def run(run: Run, cluster: Cluster) -> Outcome:
    graph, base = run.product("graph"), anchor(run)
    corpus = run.product("walks") if "walks" in run.stages else None
    earlier = _earlier(run, base) if base and _is_comparable(run, base) else None
    embedding, plan = make_embedding(cluster, graph, run.config, corpus, earlier, with_model=True)
    model = embedding.model.files if embedding.model else ()
    files = {f"{_MODEL}{at:05}.parquet": name for at, name in enumerate(model)} | embedding.files
    joined = base and {
        "date": base["date"],
        "run": base["run"],
        "space": base["stages"]["embed"]["facts"]["space"],
    }
    facts = _shape(run) | embedding.facts | {"aligned_to": joined}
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


def refuse_another_space(run: Run) -> None:
    """Before any training, where the settings alone show that the space would change."""
    if (base := anchor(run)) and not _is_comparable(run, base) and not run.force:
        raise CheckError(leaves_space(base["date"], "the method or the dimensions differ"))


def _shape(run: Run) -> dict[str, Any]:
    return run.config.embedding.model_dump(include={"method", "dimensions"})


def _is_comparable(run: Run, base: Manifest) -> bool:
    return _shape(run).items() <= base["stages"]["embed"]["facts"].items()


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
