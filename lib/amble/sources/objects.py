"""Inputs that come from Python: Spark, pandas, Arrow, NetworkX, SciPy and GraphFrames."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from amble.sources.arrow import is_matrix, is_network, node_ids, to_arrow
from amble.sources.failures import about
from amble.sources.kinds import KINDS, Chosen, Kind
from amble.sources.raw import Raw, from_frame
from amble.sources.snapshot import Snapshot
from amble.sources.validation import Rules, validate
from amble.storage.folder import Folder


def adopt(
    spark: SparkSession,
    data: Any,
    kind: str,
    folder: Folder,
    *,
    columns: Chosen | None = None,
    may_be_empty: bool = False,
    weighted: bool = True,
) -> Snapshot:
    """Check `data` as an input of this `kind`, and keep a copy in `folder`. No row may be bad.

    `data` is a Spark or pandas DataFrame, an Arrow table, a NetworkX graph, a SciPy sparse matrix,
    a GraphFrame, a mapping from ids to labels, or a list of ids or of rows.
    """
    notes: dict[str, Any] = {"origin": kind, "format": type(data).__name__}
    if is_network(data):
        notes["directed"] = data.is_directed()
    if kind == "vertices" and (vertices := vertices_of(data)) is not None:
        data = vertices
    elif _is_graphframe(data):
        data = data.edges
    staging = folder / "given"
    try:
        with about(kind):
            if isinstance(data, DataFrame):
                raw = from_frame(data, KINDS[kind], columns or {})
            else:
                raw = _stage(spark, data, KINDS[kind], columns or {}, staging)
        rules = Rules(may_be_empty=may_be_empty, weighted=weighted)
        return validate(replace(raw, notes=notes), KINDS[kind], folder, rules)
    finally:
        staging.remove()


def vertices_of(data: Any) -> DataFrame | pa.Table | None:
    """The list of vertices that a graph carries beside its edges, if it has one."""
    if _is_graphframe(data):
        return data.vertices.select("id")  # Its other columns are the user's own.
    if is_network(data):
        return pa.table({"id": node_ids(data)})
    if is_matrix(data):
        return pa.table({"id": pa.array(range(data.shape[0]), pa.int64())})
    return None


def _is_graphframe(data: Any) -> bool:
    return not isinstance(data, DataFrame) and all(
        isinstance(getattr(data, part, None), DataFrame) for part in ("vertices", "edges")
    )


def _stage(spark: SparkSession, data: Any, kind: Kind, chosen: Chosen, staging: Folder) -> Raw:
    """Hand local data to Spark as a file, which needs no Python worker and no session setting."""
    table, names = to_arrow(data, kind, chosen)
    with staging.create("part.parquet") as file:
        pq.write_table(table, file)
    frame = spark.read.parquet(staging.pattern)
    raw = from_frame(frame, kind, {}, position=F.col("_metadata.row_index") + 1)
    return replace(raw, columns=names)
