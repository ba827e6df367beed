"""Vectors that the caller brings: to be scored, or as the space for new ones to join."""

from typing import TYPE_CHECKING

from amble.embedding.embedder import Earlier
from amble.embedding.space import Stored
from amble.engine import Executor, Parquet
from amble.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def stored_vectors(executor: Executor, frame: "DataFrame") -> Stored:
    from pyspark.sql import functions as F

    if "id" not in frame.columns or not dict(frame.dtypes).get("embedding", "").startswith("array"):
        raise InputError("the vectors need the columns id and embedding, a list of numbers")
    names = [name for name in ("id", "type", "graph_id") if name in frame.columns]
    values = F.col("embedding").cast("array<float>")
    table = Parquet.save(executor, frame.select(*names, values.alias("embedding")))
    broken = F.exists("embedding", lambda value: value.isNull() | F.isnan(value - value))
    kinds = (
        table.frame(executor.root, frame.sparkSession)
        .select(F.size("embedding"), broken)
        .distinct()
        .take(2)
    )
    if len(kinds) != 1 or kinds[0][1] is not False or not kinds[0][0]:
        raise InputError("the vectors must be finite and of one length")
    return Stored(executor.root, table.files, "embedding", kinds[0][0])


def earlier_vectors(executor: Executor, previous: "DataFrame", dimensions: int) -> Earlier:
    if not {"id", "embedding", "space"} <= set(previous.columns):
        raise InputError("`previous` needs the columns id, embedding and space")
    spaces = previous.select("space").distinct().take(2)
    if len(spaces) != 1:
        raise InputError("`previous` must hold vectors of exactly one space")
    vectors = stored_vectors(executor, previous)
    if (width := vectors.width) != dimensions:
        raise InputError(f"`previous` has {width} dimensions, so set dimensions={width}")
    return Earlier(spaces[0][0], vectors)
