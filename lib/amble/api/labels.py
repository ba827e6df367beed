"""Label propagation."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amble import adsorption
from amble.adsorption import Labelling
from amble.api.calls import Place, call
from amble.api.joining import join_back, own_vertices
from amble.config import Settings
from amble.engine import Executor
from amble.engine.parquet import batches
from amble.engine.plan import Need, Plan, announce, received_rows
from amble.graph import Graph, Size, on_shards
from amble.inputs import Snapshot

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)


def adsorb(
    edges: Any,
    seeds: Any,
    *,
    vertices: Any = None,
    columns: Mapping[str, str] | None = None,
    work_dir: Place | None = None,
    **options: Any,
) -> "DataFrame":
    """Spread the seeds' labels to every vertex that they reach: the `labels` table.

    `edges` is as for `embed`. `seeds` has `id`, `label` and perhaps `weight`, or maps ids to
    labels. `options` are settings by their short names, such as `method="mad", top_k=3`.
    """
    with call(edges, ("adsorption", "graph"), options, work_dir) as job:
        own, known = own_vertices(edges, "labels"), job.adopt(seeds, "seeds")
        graph, listed = job.graph(edges, vertices, columns)
        labelling, _ = make_labels(job.executor, graph, known, listed, job.settings)
        return join_back(job.frame(labelling.table), own)


def labels_need(size: Size, seeds: Snapshot, settings: Settings) -> Need:
    labels = pa.array([])
    for name in seeds.files:
        for batch in batches(seeds.folder, name, ["label"]):
            found = batch["label"].unique()
            labels = pa.concat_arrays([labels.cast(found.type), found]).unique()
    whole = adsorption.memory(size, len(labels), settings)
    received = adsorption.memory(Size(received_rows(size, settings), 0), len(labels), settings)
    return Need("adsorb", whole, whole + received)


def make_labels(
    executor: Executor, graph: Graph, seeds: Snapshot, vertices: Snapshot | None, settings: Settings
) -> tuple[Labelling, Plan]:
    plan = announce(labels_need(graph.size, seeds, settings), settings, executor.resources)
    labelling = on_shards(executor, graph, plan.shards, adsorption.label, seeds, settings, vertices)
    facts = labelling.facts
    if facts["unmatched_seeds"]:
        examples = ", ".join(facts["unmatched_examples"])
        log.warning("%d seeds name no vertex, such as %s", facts["unmatched_seeds"], examples)
    if not facts["converged"]:
        log.warning(
            "labels did not converge in %d rounds; raise adsorption.rounds", facts["rounds"]
        )
    return labelling, plan
