"""An input whose columns have been found but not yet checked."""

from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from amble.sources.kinds import Chosen, Kind


@dataclass(frozen=True)
class Raw:
    """What every reader returns.

    `frame` has amble's columns as they were given, and those of `trace`. `columns` maps amble's
    names to the input's.
    """

    frame: DataFrame
    columns: dict[str, str]
    notes: dict[str, Any] = field(default_factory=dict)
    doubts: dict[str, list[str]] = field(default_factory=dict)
    """By file, the ids of a first row that may be a header unless one of them occurs again."""


def trace(
    row: Column,
    file: Column | None = None,
    position: Column | None = None,
    fault: Column | None = None,
    line: Column | None = None,
) -> list[Column]:
    """A row's values in use, its file and number, its fault as a whole, and its `line` of text."""

    def named(column: Column | None, name: str, type: T.DataType) -> Column:
        return (F.lit(None) if column is None else column).cast(type).alias(name)

    return [
        row.alias("row"),
        named(file, "file", T.StringType()),
        named(position, "position", T.LongType()),
        named(fault, "fault", T.StringType()),
        named(row if line is None else line, "line", T.StringType()),
    ]


def from_frame(
    frame: DataFrame,
    kind: Kind,
    chosen: Chosen,
    file: Column | None = None,
    position: Column | None = None,
) -> Raw:
    """Find amble's columns in a DataFrame."""
    names = frame.columns
    places = kind.match(names, chosen)
    # Positions stand in for the names, which may hold dots or differ only in case.
    frame = frame.select("*", *trace(F.lit(""), file, position)[1:4])
    frame = frame.toDF(*(f"_{place}" for place in range(len(names))), "file", "position", "fault")
    given = F.struct(*(F.col(f"_{place}").alias(column) for column, place in places.items()))
    row = F.to_json(given, {"ignoreNullFields": "false"})
    values = (F.col(f"_{place}").alias(column) for column, place in places.items())
    frame = frame.select(*values, *trace(row, F.col("file"), F.col("position")))
    return Raw(frame, {column: names[place] for column, place in places.items()})
