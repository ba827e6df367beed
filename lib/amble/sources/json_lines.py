"""JSON Lines: one object in each line."""

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from amble.config.inputs import Source
from amble.errors import InputError
from amble.sources.dialect import SPACES
from amble.sources.failures import about
from amble.sources.head import File
from amble.sources.kinds import Kind
from amble.sources.lines import line_fault, read_lines
from amble.sources.raw import Raw, trace


def read_json_lines(spark: SparkSession, files: Sequence[File], source: Source, kind: Kind) -> Raw:
    """The keys are those of the first lines. Values are read as text, so 7 and "7" are one id."""
    with about(files[0].name):
        objects = _objects(files[0].head())
        keys = list(dict.fromkeys(key for found in objects for key in found))
        columns = {c: keys[place] for c, place in kind.match(keys, source.columns).items()}
        for key in columns.values():
            if any(isinstance(found.get(key), list | dict) for found in objects):
                raise InputError(f"column '{key}' is nested; it must hold single values")
    text, fields = F.col("text"), F.col("fields")
    rows = read_lines(spark, files).where(text.rlike(r"\S"))
    rows = rows.withColumn("fields", F.from_json(text, "map<string,string>"))
    unseen = [
        n
        for c in kind.usual.keys() - columns.keys() - source.columns.keys()
        for n in kind.usual[c].split()
    ]
    fault = (
        line_fault()
        .when(fields.isNull(), "the row is not a JSON object")
        .when(_has_more(text), "the row holds more than one object")
        .when(
            F.arrays_overlap(F.map_keys(fields), F.lit(unseen).cast("array<string>")),
            "the row has a column that the first rows lack; leave it out with `columns`",
        )
    )
    values = (F.btrim(fields[key], F.lit(SPACES)).alias(c) for c, key in columns.items())
    shown = F.to_json(F.struct(*(fields[key].alias(key) for key in columns.values())))
    return Raw(rows.select(*values, *trace(shown, F.col("file"), fault=fault, line=text)), columns)


def _has_more(text: Column) -> Column:
    """Spark reads a line's first object, and ignores whatever follows."""
    count = F.json_array_length(F.concat(F.lit("["), text, F.lit("]")))
    return text.rlike(r"\}\s*,?\s*\{") & ~count.eqNullSafe(1)


def _objects(head: str) -> list[dict[str, Any]]:
    values = []
    for line in re.split("[\r\n]", head):
        with contextlib.suppress(ValueError, RecursionError):
            values.append(json.loads(line))
    objects = [value for value in values if isinstance(value, dict)]
    if not objects:
        raise InputError("no line holds a whole JSON object; set `options: {multiLine: true}`")
    return objects
