"""Make the vectors, in the space of the dates that are already published."""

from importlib.metadata import version
from typing import Any

from amble.api.embedding import embedding_need, make_embedding
from amble.api.graph_embeddings import has_graphs, pool
from amble.embedding.embedder import ABSENT_VECTORS, MODEL, Earlier
from amble.embedding.space import Stored
from amble.engine import Block, Executor, Parquet
from amble.engine.plan import choose
from amble.errors import CheckError
from amble.graph import Operator, on_shards
from amble.output.layout import Manifest, has_trained_vectors
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run, digest
from amble.storage import Folder

Product = Block


def run(run: Run, executor: Executor) -> Outcome:
    refuse_another_space(run)
    graph, base, recipe = run.product("graph"), anchor(run), _recipe(run)
    if base and base["date"] == str(run.date) and _facts(base).get("recipe") == recipe:
        return _as_published(run, executor, base)
    corpus = run.product("walks") if "walks" in run.stages else None
    earlier = _earlier(run, base) if base else None
    embedding, plan = make_embedding(executor, graph, run.config, corpus, earlier, with_model=True)
    if not embedding.facts["finite"]:
        raise CheckError(f"{run.date} is not published: some vectors are not finite")
    if base and embedding.facts["space"] != _facts(base)["space"]:
        raise _leaves_space(base, f"only {embedding.facts['shared']:,} vertices are in both")
    model = embedding.model.files if embedding.model else ()
    files = {f"{MODEL}{at:05}.parquet": name for at, name in enumerate(model)} | embedding.files
    joined = base and {"date": base["date"], "run": base["run"], "space": _facts(base)["space"]}
    facts = _shape(run) | embedding.facts | {"aligned_to": joined, "recipe": recipe}
    tables = {"embeddings": embedding.table}
    if has_graphs(graph):
        tables["graph_embeddings"] = pool(executor, graph, run.config)
    return Outcome(embedding.vectors, tables, facts, files=files, plan=plan)


def depends(run: Run) -> str | None:
    base = anchor(run)
    return base["stages"]["embed"]["run"] if base else None


def anchor(run: Run) -> Manifest | None:
    """The published date whose space is joined.

    That is the parent or, for a backfill before the first date, the next one. But a rerun keeps
    its date's space, so it joins what it replaces unless the parent is in that space too.
    """
    if run.config.embedding.new_space:
        return None
    output, today = run.output, str(run.date)

    def first(dates: list[str]) -> Manifest | None:
        return next(filter(has_trained_vectors, output.complete(dates)), None)

    dates = output.dates()
    own, parent = first([today]), first([date for date in dates[::-1] if date < today])
    if own and not (parent and _facts(parent)["space"] == _facts(own)["space"]):
        return own
    return parent or first([date for date in dates if date > today])


def is_in_its_space(run: Run, facts: dict[str, Any]) -> bool:
    """Whether vectors with these facts are still in the space that their date has to join."""
    base = anchor(run)
    return not base or _facts(base)["space"] == facts["space"]


def refuse_another_space(run: Run) -> None:
    """Before any training, where the settings alone show that the space would change."""
    if (base := anchor(run)) and not _shape(run).items() <= _facts(base).items():
        raise _leaves_space(base, "the method or the dimensions differ")


def _leaves_space(base: Manifest, cause: str) -> CheckError:
    return CheckError(
        f"the vectors would leave the space of {base['date']}, as {cause}; to start a new one, "
        "set embedding.new_space=true"
    )


def _facts(manifest: Manifest) -> dict[str, Any]:
    return manifest["stages"]["embed"]["facts"]


def _shape(run: Run) -> dict[str, Any]:
    return run.config.embedding.model_dump(include={"method", "dimensions"})


def _recipe(run: Run) -> str:
    """A digest of all that the vectors are made from, apart from the date that they join."""
    settings = run.config.model_dump(mode="json", include={"seed", "graph", "walks", "embedding"})
    del settings["embedding"]["new_space"]
    return digest(version("amble"), run.record("read").outcome.digest, settings)


def _as_published(run: Run, executor: Executor, own: Manifest) -> Outcome:
    """The date's own vectors again. Training and aligning them anew would only move them."""

    def fetched(name: str) -> str:
        copy = f"{executor.area}/{digest(name)}"
        run.output.root.link(name, executor.root, copy)
        return copy

    def attached(operator: Operator, stored: Stored) -> Block:
        return operator.map(lambda _, rows: rows[1], stored.attach(operator), keep=True)

    graph = run.product("graph")
    plan = choose(embedding_need(graph.size, run.config), run.config, run.resources)
    vectors = on_shards(executor, graph, plan.shards, attached, _vectors(own, run.output.root))
    published = own["tables"]["embeddings"]
    tables = {"embeddings": Parquet(tuple(map(fetched, published["files"])), published["rows"])}
    if has_graphs(graph):
        tables["graph_embeddings"] = pool(executor, graph, run.config)
    files = {name: fetched(path) for name, path in own["stages"]["embed"]["files"].items()}
    return Outcome(Block(vectors.cuts, vectors.parts), tables, _facts(own), files=files, plan=plan)


def _vectors(base: Manifest, root: Folder, *more: str) -> Stored:
    files = [*base["tables"]["embeddings"]["files"], *more]
    return Stored(root, files, "embedding", _facts(base)["dimensions"])


def _earlier(run: Run, base: Manifest) -> Earlier:
    def files(prefix: str) -> list[str]:
        stored = base["stages"]["embed"]["files"]
        return [path for name, path in stored.items() if name.startswith(prefix)]

    root, facts, is_parent = run.output.root, _facts(base), base["date"] < str(run.date)
    vectors = _vectors(base, root, *files(ABSENT_VECTORS))
    if base["date"] > str(run.date):  # Its model would leak the future into this date.
        return Earlier(facts["space"], vectors, elapsed=None)
    model = None
    if files(MODEL) and run.config.embedding.warm_start:
        model = Stored(root, files(MODEL), "model", facts["model_width"])
    return Earlier(facts["space"], vectors, model, elapsed=int(is_parent), warm=is_parent)
