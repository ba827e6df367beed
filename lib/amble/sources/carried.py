"""The vertices that some formats list beside their edges."""

import datetime

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from amble.config.inputs import Source
from amble.sources.objects import adopt
from amble.sources.reading import read
from amble.sources.snapshot import Snapshot
from amble.storage.folder import Folder


def carried_vertices(
    spark: SparkSession, source: Source, edges: Snapshot, folder: Folder, date: datetime.date
) -> Snapshot | None:
    """An adjacency list's rows or a square matrix's, which include vertices with no edge."""
    if edges.notes["format"] == "adjlist":
        return read(spark, source, "vertices", folder, date=date, max_bad_share=1)
    if edges.notes["format"] == "mtx" and not edges.notes.get("bipartite"):
        rows = spark.range(1, edges.notes["shape"][0] + 1).select(F.col("id").cast("string"))
        return adopt(spark, rows, "vertices", folder)
    return None
