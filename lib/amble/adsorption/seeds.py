"""The seeds, on the shards of their vertices."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amble.errors import InputError
from amble.graph import Operator, Reported, Shard, identity
from amble.graph.attach import attach
from amble.graph.building import Rows
from amble.kernels.sparse import Sparse, from_entries
from amble.tasks import Block

_EXAMPLES = 5


@dataclass(frozen=True)
class Seeds:
    """`rows` has each seed's distribution over `labels`, whose order breaks ties."""

    rows: Block
    labels: pa.Array
    count: int
    unmatched: int
    examples: list[str]


def place_seeds(operator: Operator, table: Rows) -> Seeds:
    found = attach(operator, table.folder, table.files, _match)
    texts, counts, unknown, examples = zip(*found.reports, strict=True)
    sample = sorted(example for some in examples for example in some)[:_EXAMPLES]
    if not sum(counts):
        cause = f"the seeds name vertices such as {', '.join(sample)}" if sample else "all weigh 0"
        raise InputError(f"no seed matches a vertex of the graph: {cause}")
    labels = pa.concat_arrays(texts).unique()
    labels = labels.take(identity.text_order(labels))

    def distributions(shard: Shard, seeds: pa.Table) -> Sparse:
        columns = pc.index_in(seeds["label"], labels).to_numpy()
        places, weights = seeds["place"].to_numpy(), np.array(seeds["weight"])
        return from_entries(places, columns, weights, shard.size).normalised()

    return Seeds(
        operator.map(distributions, found),
        identity.restore(labels, identity.column_type(table.schema, "label") or "string"),
        sum(counts),
        sum(unknown),
        sample,
    )


def _match(_: Shard, places: np.ndarray, table: pa.Table) -> Reported:
    columns = {"place": places, "label": identity.text(table["label"]), "weight": table["weight"]}
    seeds = pa.table(columns).filter((places >= 0) & (table["weight"].to_numpy() > 0))
    unknown = table["key"].filter(places < 0).unique().sort()
    examples = [identity.readable(key) for key in unknown[:_EXAMPLES].to_pylist()]
    count = len(seeds["place"].unique())
    return Reported(seeds, (seeds["label"].unique(), count, len(unknown), examples))
