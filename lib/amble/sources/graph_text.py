"""Text formats that are made for graphs: adjacency lists and MatrixMarket."""

import re
from collections.abc import Sequence

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from amble.config.inputs import Source
from amble.errors import InputError
from amble.sources.delimited import split_fields, unquote
from amble.sources.dialect import COMMENT, Dialect
from amble.sources.failures import about
from amble.sources.head import File
from amble.sources.kinds import Kind
from amble.sources.lines import line_fault, read_lines
from amble.sources.raw import Raw, trace
from amble.tables import MAX_VERTICES

_BANNER = (
    r"%%matrixmarket +matrix +coordinate +(real|double|integer|pattern) +(general|symmetric)\s*"
)


def read_adjacency(spark: SparkSession, files: Sequence[File], source: Source, kind: Kind) -> Raw:
    """Rows of a vertex and its neighbours. As a list of ids, each row gives its vertex."""
    dialect, text, fields = Dialect(source.separator or " "), F.col("text"), F.col("fields")
    with about(files[0].name):
        head = files[0].head()
    # NetworkX starts a file with a comment that has no space after its mark.
    preamble = re.findall(r"\A#[^\r\n]*(?=\r?\n# )", head)
    rows = read_lines(spark, files).where(~text.rlike(f"{dialect.blank}|{COMMENT}"))
    rows = rows.where(~text.isin(preamble)).select(
        split_fields(dialect).alias("fields"), *trace(text, F.col("file"), fault=line_fault())
    )
    vertex, *others = kind.required
    rows = rows.withColumn(vertex, unquote(F.get(fields, 0)))
    for neighbor in others:
        rows = rows.withColumn(neighbor, F.explode(F.slice(fields, 2, F.size(fields))))
        rows = rows.withColumn(neighbor, unquote(F.col(neighbor))).where(F.col(neighbor) != "")
    columns = dict(zip(kind.required, ("vertex", "neighbour"), strict=False))
    return Raw(rows.drop("fields"), columns, {"separator": dialect.separator})


def read_matrix(spark: SparkSession, files: Sequence[File], source: Source, kind: Kind) -> Raw:
    """A sparse matrix, whose row and column numbers are the ids."""
    with about(files[0].name):
        if len(files) > 1 or kind.name not in ("edges", "interactions"):
            raise InputError("a MatrixMarket input is one file, of edges or interactions")
        lines = re.split(r"\r\n|\r|\n", files[0].head())
        banner = re.fullmatch(_BANNER, lines[0].lower())
        if not banner:
            raise InputError("only real, general or symmetric `coordinate` matrices can be read")
        start = next((n for n, line in enumerate(lines) if re.match(r"\s*[^%\s]", line)), 0)
        if not re.fullmatch(r"\s*\d+\s+\d+\s+\d+\s*", lines[start]):
            raise InputError(f"row {start + 1} must give the numbers of rows, columns and entries")
    height, width, entries = map(int, lines[start].split())
    if max(height, width) > MAX_VERTICES:
        raise InputError(
            f"{files[0].name}: its size is over the limit of {MAX_VERTICES:,} vertices"
        )
    names = ("row", "column") if banner[1] == "pattern" else ("row", "column", "value")
    columns = dict(zip(kind.order, names, strict=False))
    text, fields = F.col("text"), F.col("fields")
    # An entry may read just like the line of sizes, which therefore goes by its position. The
    # first partition starts with the file, and numbers its rows from 0.
    rows = read_lines(spark, files).where(F.monotonically_increasing_id() > start)
    rows = rows.where(~text.rlike(r"^\s*(%|$)")).withColumn("fields", split_fields(Dialect(" ")))
    fault = line_fault().when(F.size(fields) != len(names), f"an entry has {len(names)} fields")
    values = (F.get(fields, place).alias(column) for place, column in enumerate(columns))
    notes = {"shape": [height, width], "entries": entries, "directed": banner[2] == "general"}
    if height != width:
        notes |= {"directed": False, "bipartite": True}
    return Raw(rows.select(*values, *trace(text, F.col("file"), fault=fault)), columns, notes)
