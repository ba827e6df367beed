"""Labels of whole graphs, and their vectors, in the form that classification takes."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.config import Settings
from amble.embedding.pooling import GRAPH_COLUMN
from amble.engine import Parquet, ShardedArray, Worker
from amble.engine.parquet import batches, to_matrix
from amble.kernels.draws import uniform
from amble.storage import Folder


def labelled_graphs(
    worker: Worker, pooled: Parquet, folder: Folder, files: Sequence[str], settings: Settings
) -> tuple[ShardedArray, ShardedArray]:
    """A sample's table of `row` and `label`, and its vectors. It runs in one task."""
    labelled = sum(len(batch) for name in files for batch in batches(folder, name, ["graph"]))
    share = settings.evaluate.sample / min(labelled, pooled.rows)

    def drawn(folder: Folder, files: Sequence[str], column: str) -> Iterator[pa.Table]:
        for batch in (batch for name in files for batch in batches(folder, name)):
            keys = identity.text(batch[column])
            draws = uniform(identity.hashes(keys), settings.seed, 0, 1)[:, 0]
            yield batch.append_column("key", keys).filter(draws < share)

    graphs = pa.concat_tables(drawn(worker.root, pooled.files, GRAPH_COLUMN)).sort_by("key")
    labels = pa.concat_tables(drawn(folder, files, "graph"))
    rows = pc.index_in(labels["key"], graphs["key"].combine_chunks())
    table = pa.table({"row": rows, "label": identity.text(labels["label"])}).drop_null()
    vectors = to_matrix(graphs["embedding"], settings.embedding.dimensions)
    cuts = (0, len(graphs))
    return ShardedArray(cuts, (worker.put(table),)), ShardedArray(cuts, (worker.put(vectors),))
