"""Scores for the vectors of one method or several, each beside a baseline."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amble.api.calls import Place, call
from amble.api.given import stored_vectors
from amble.api.scoring import Evaluation
from amble.config import Settings
from amble.embedding.space import Stored
from amble.engine import Block, Executor, Parquet
from amble.errors import InputError
from amble.graph import Graph, Operator
from amble.inputs import Snapshot

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def evaluate(
    edges: Any,
    *,
    labels: Any = None,
    vectors: Any = None,
    columns: Mapping[str, str] | None = None,
    work_dir: Place | None = None,
    **options: Any,
) -> "DataFrame":
    """Train methods and score them: a row of `name`, `method` and `value` for each figure.

    `vectors`, with the columns `id` and `embedding`, are scored as the method `given`. `options`
    are settings by their short names, such as `methods=["prone", "auto"], tasks=["links"]`.
    """
    with call(edges, ("evaluate", "embedding", "walks", "graph"), options, work_dir) as job:
        graph, _ = job.graph(edges, None, columns)
        known = None if labels is None else job.adopt(labels, "labels")
        scores = compare(job.executor, graph, job.settings, known, vectors).scores
        rows = [
            {"name": name, "method": method, "value": value}
            for name, row in scores.items()
            for method, value in row.items()
        ]
        return job.frame(Parquet.write(job.executor, [pa.Table.from_pylist(rows)]))


def compare(
    executor: Executor,
    graph: Graph,
    settings: Settings,
    labels: Snapshot | None,
    given: Any,
) -> Evaluation:
    """Score `given` and `evaluate.methods`, and `embedding.method` if it is set or alone."""
    methods = settings.evaluate.methods
    if "method" in settings.embedding.model_fields_set or (given is None and not methods):
        methods = [settings.embedding.method, *methods]
    evaluation = Evaluation(executor, graph, settings, methods)
    if given is not None:
        evaluation.vectors["given"] = evaluation.on_shards(
            _attached, stored_vectors(executor, given)
        )
    return evaluation.run(labels)


def _attached(operator: Operator, stored: Stored) -> Block:
    """A vertex that has no stored vector gets zeros."""
    attached = stored.attach(operator)
    if not operator.sum(lambda _, rows: rows[0].sum(), attached):
        raise InputError("no id of the vectors is in the graph")
    return operator.map(lambda _, rows: rows[1], attached, keep=True)
