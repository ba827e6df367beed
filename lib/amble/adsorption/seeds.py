"""The seeds, on the shards of their vertices."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.engine import ShardedArray
from amble.errors import InputError
from amble.graph import Reported, Shard, ShardedGraph
from amble.graph.attach import attach
from amble.inputs import Snapshot
from amble.inputs.matching import both_sides
from amble.kernels.csr import Csr, from_entries

_EXAMPLES = 5


@dataclass(frozen=True)
class Seeds:
    """`rows` has each seed's distribution over `labels`, whose order breaks ties."""

    rows: ShardedArray
    labels: pa.Array
    count: int
    unmatched: int
    examples: list[str]


def place_seeds(sharded: ShardedGraph, table: Snapshot, max_unmatched: float) -> Seeds:
    """Refuse seeds that mostly name no vertex, as their ids are likely written another way."""
    found = attach(sharded, table.folder, table.files, _match)
    texts, counts, known, unknown, examples = zip(*found.reports, strict=True)
    sample = sorted(example for some in examples for example in some)[:_EXAMPLES]
    matched, unmatched = sum(known), sum(unknown)
    if not matched or unmatched > max_unmatched * (matched + unmatched):
        raise InputError(_mismatch(sharded, matched, unmatched, sample))
    if not sum(counts):
        raise InputError("every seed that names a vertex of the graph has a weight of 0")
    labels = pa.concat_arrays(texts).unique()
    labels = labels.take(identity.text_order(labels))

    def distributions(shard: Shard, seeds: pa.Table) -> Csr:
        columns = pc.index_in(seeds["label"], labels).to_numpy()
        places, weights = seeds["place"].to_numpy(), np.array(seeds["weight"])
        return from_entries(places, columns, weights, shard.size).normalised()

    return Seeds(
        sharded.map(distributions, found),
        identity.restore(labels, table.type_of("label") or pa.string()),
        sum(counts),
        unmatched,
        sample,
    )


def _mismatch(sharded: ShardedGraph, matched: int, unmatched: int, sample: list[str]) -> str:
    keys = sharded.collect(lambda shard: shard.keys[:_EXAMPLES].to_pylist())[0]
    sides = both_sides("the seeds have", sample, "the graph has", map(identity.readable, keys))
    if not matched:
        return f"no seed matches a vertex of the graph: {sides}"
    return (
        f"{unmatched:,} of {matched + unmatched:,} seeds match no vertex of the graph: {sides}. "
        "If that is as it should be, raise adsorption.max_unmatched"
    )


def _match(_: Shard, places: np.ndarray, table: pa.Table) -> Reported:
    columns = {"place": places, "label": identity.text(table["label"]), "weight": table["weight"]}
    seeds = pa.table(columns).filter((places >= 0) & (table["weight"].to_numpy() > 0))
    unknown = table["key"].filter(places < 0).unique().sort()
    examples = [identity.readable(key) for key in unknown[:_EXAMPLES].to_pylist()]
    count, known = len(seeds["place"].unique()), len(np.unique(places[places >= 0]))
    return Reported(seeds, (seeds["label"].unique(), count, known, len(unknown), examples))
