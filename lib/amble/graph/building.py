"""Build the graph's shards from tables of edges. No step holds more than a batch or a shard."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.config.graph import GraphSettings
from amble.engine import Ref, ShardedArray, Worker, concatenate, deal
from amble.engine.parquet import batches
from amble.errors import InputError
from amble.graph.graph import Graph, Size, balance
from amble.graph.numbering import KeyBatch, number, numbered, send_keys
from amble.identity import Identity
from amble.inputs import Snapshot
from amble.kernels.csr import Csr, from_entries

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # The starts, ends and weights of edges.
MAX_WEIGHT = 1e280  # Leaves room for sums, and for node2vec's factors.


def build(
    worker: Worker,
    edges: Sequence[Snapshot],
    vertices: Snapshot | None,
    settings: GraphSettings,
    shards: int = 1,
) -> Graph:
    """Number the vertices, drop edges of weight 0, and combine repeats."""
    naming, directed = _identity(edges), bool(settings.directed)
    linked = _send_all_keys(worker, edges, partial(_edge_batches, settings=settings), shards)
    lists = [vertices] if vertices else []
    listed = _send_all_keys(worker, lists, partial(_vertex_batches, naming=naming), shards)
    numbering = number(worker, linked + listed)
    owned = numbering.vertices.cuts
    cuts = tuple(point.vertex for point in balance(numbering.cut_points, shards))

    def route(
        worker: Worker, item: tuple[KeyBatch, Sequence[Ref]]
    ) -> tuple[list[Ref], Counter[str]]:
        starts, ends, weights = numbered(worker, item[0].rows, item[1], owned)
        kept = weights > 0
        entries = (starts[kept], ends[kept], weights[kept])
        counts = Counter(rows=len(kept), zero_weights=int((~kept).sum()))
        return worker.put_all(_parcels(entries, cuts, directed)), counts

    def assemble(worker: Worker, index: int, parcels: list[tuple[Entries, ...]]) -> tuple:
        start, stop = cuts[index : index + 2]
        sides = [_shard_edges(side, start, stop, settings) for side in concatenate(parcels)]
        return [worker.put(side, keep=True) for side in sides], shard_counts(sides, start)

    mail, read = zip(*worker.map(route, zip(linked, numbering.answers, strict=False)), strict=True)
    parts, found = zip(*worker.deliver(mail, assemble), strict=True)
    worker.drop([batch.rows for batch in linked + listed] + list(numbering.answers[0]))
    size, counts = total_counts(found, owned[-1], directed)
    counts |= {name: sum(batch[name] for batch in read) for name in ("rows", "zero_weights")}
    counts["repeats"] = counts["rows"] - counts["zero_weights"] - counts["edges"]
    if vertices:
        counts["unlisted"] = numbering.unlisted
    outgoing, incoming = (
        ShardedArray[Csr](cuts, tuple(part[side] for part in parts)) for side in (0, -1)
    )
    return Graph(
        naming,
        directed,
        size,
        numbering.vertices,
        outgoing,
        incoming,
        numbering.cut_points,
        counts,
    )


def shard_counts(sides: Sequence[Csr], first: int) -> dict[str, int]:
    """The counts of one shard, from its outgoing and incoming rows."""
    degrees = sum(side.lengths for side in sides)
    assert isinstance(degrees, np.ndarray)
    return {
        "stored": len(sides[0].columns),
        "loops": int((sides[0].owners + first == sides[0].columns).sum()),
        "isolated": int((degrees == 0).sum()),
        "max_degree": int(degrees.max(initial=0)),
    }


def total_counts(
    by_shard: Sequence[dict[str, int]], vertices: int, directed: bool
) -> tuple[Size, dict[str, int]]:
    """The size and the counts of the whole graph, from each shard's `shard_counts`."""
    stored, loops, isolated = (
        sum(shard[name] for shard in by_shard) for name in ("stored", "loops", "isolated")
    )
    if not stored:
        raise InputError("no edge is left: each has weight 0 or was filtered out")
    return Size(vertices, stored), {
        "vertices": vertices,
        "edges": stored if directed else (stored + loops) // 2,
        "loops": loops,
        "isolated": isolated,
        "max_degree": max(shard["max_degree"] for shard in by_shard),
    }


def _identity(edges: Sequence[Snapshot]) -> Identity:
    id_type = identity.common_type(table.type_of("src") for table in edges)
    types = [
        table.type_of("src_type") or kind
        for table in edges
        for kind in (table.src_type, table.dst_type)
    ]
    graphs = [table.type_of("graph") for table in edges]
    if any(types) and not all(types):
        raise InputError("input.edges: give src_type and dst_type for every table, or for none")
    if any(graphs) and (any(types) or not all(graphs)):
        raise InputError("input.edges: a graph column must be in every table, with no vertex types")
    if any(graphs):
        return Identity(id_type, "graph_id", identity.common_type(filter(None, graphs)))
    plain_ids = any(table.notes.get("plain_ids") for table in edges)
    plain_ids &= not any(table.notes.get("formatted_ids") for table in edges)
    return Identity(id_type, "type" if any(types) else None, plain_ids=plain_ids)


def _send_all_keys(
    worker: Worker,
    tables: Sequence[Snapshot],
    read: Callable[[Snapshot, str], Iterator[tuple[pa.Array, np.ndarray | None]]],
    shards: int,
) -> list[KeyBatch]:
    sent = worker.map(
        lambda worker, file: [
            send_keys(worker, keys, weights, shards) for keys, weights in read(*file)
        ],
        [(table, name) for table in tables for name in table.files],
    )
    return [batch for file in sent for batch in file]


def _edge_batches(
    table: Snapshot, name: str, settings: GraphSettings
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """For each batch, the keys of all its starts and then all its ends, and the weights."""
    for batch in batches(table.folder, name):
        graphs = batch["graph"] if "graph" in batch.column_names else None
        ends = [
            identity.keys(batch[end], table.types_at(end, batch) or graphs)
            for end in ("src", "dst")
        ]
        weights = batch["weight"].to_numpy()
        if settings.weighted and weights.max(initial=0) > MAX_WEIGHT / table.factor:
            raise InputError(f"a weight is over the limit of {MAX_WEIGHT:g}")
        yield (
            pa.concat_arrays(ends),
            weights * table.factor if settings.weighted else np.ones(len(batch)),
        )


def _vertex_batches(
    table: Snapshot, name: str, naming: Identity
) -> Iterator[tuple[pa.Array, None]]:
    for batch in batches(table.folder, name):
        texts = identity.text(batch["id"])
        try:
            fits = pc.all(pc.equal(identity.text(identity.restore(texts, naming.id_type)), texts))
        except pa.ArrowInvalid as error:
            raise InputError(
                f"the vertex list has ids of another type than the edges: {error}"
            ) from None
        if fits.as_py() is False:
            raise InputError(f"the vertex list has ids that change as the edges' {naming.id_type}")
        yield naming.keys(batch), None


def _parcels(entries: Entries, cuts: Sequence[int], directed: bool) -> list[tuple[Entries, ...]]:
    """A parcel for each shard. Each edge goes to the shards of both its ends."""
    starts, ends, weights = entries
    if directed:
        sides = [entries, (ends, starts, weights)]
    else:
        apart = starts != ends
        sides = [concatenate([entries, (ends[apart], starts[apart], weights[apart])])]
    return list(zip(*(deal(side, side[0], cuts) for side in sides), strict=True))


def _shard_edges(entries: Entries, start: int, stop: int, settings: GraphSettings) -> Csr:
    rows, columns, weights = entries
    repeats = settings.repeats if settings.weighted else "max"
    return from_entries(rows - start, columns, weights, stop - start, repeats)
