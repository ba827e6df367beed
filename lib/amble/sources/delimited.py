"""CSV, and any other text with one separator between its fields."""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from amble.config.inputs import Source
from amble.errors import InputError
from amble.sources.dialect import COMMENT, SPACES, Dialect
from amble.sources.failures import about
from amble.sources.head import File
from amble.sources.kinds import NUMBERS, Kind, plain
from amble.sources.layout import Layout, find_layout
from amble.sources.lines import line_fault, read_lines
from amble.sources.raw import Raw, trace
from amble.sources.separators import find_decimal

_HINTS = {
    "directed": {"directed": True},
    "asym": {"directed": True},
    "undirected": {"directed": False},
    "sym": {"directed": False},
    "bip": {"directed": False, "bipartite": True},
}


def read_delimited(spark: SparkSession, files: Sequence[File], source: Source, kind: Kind) -> Raw:
    """Read each file by its own header, so that their columns may differ in order."""

    def inspect(file: File) -> Layout | None:
        with about(file.name):
            return find_layout(file.head(), source, kind)

    groups: dict[Layout, list[File]] = defaultdict(list)
    doubts = {}
    with ThreadPoolExecutor(8) as pool:
        for file, layout in zip(files, pool.map(inspect, files), strict=True):
            if layout:
                groups[layout].append(file)
            if layout and layout.doubtful:
                used = dict(layout.places).values()
                doubts[file.name] = [v for at, v in enumerate(layout.sample[0]) if at in used]
    if not groups:
        raise InputError(f"{files[0].name}: there are no rows")
    first, *others = groups
    for other in others:
        if differing := dict(first.places).keys() ^ dict(other.places).keys():
            one, another = groups[first][0].name, groups[other][0].name
            raise InputError(f"only one of {one} and {another} has a column for {min(differing)}")
    frames = (_parse(spark, group, layout) for layout, group in groups.items())
    with about(groups[first][0].name):
        notes = _notes(first, source) | _hints(files[0].head(), first)
    return Raw(reduce(DataFrame.unionByName, frames), _columns(first), notes, doubts)


def split_fields(dialect: Dialect) -> Column:
    """The array of a row's fields, still in their quotes."""
    text = F.concat(F.lit(dialect.separator), "text")
    fields = F.regexp_extract_all(text, F.lit(dialect.field), 1)
    if dialect.separator == " ":
        return fields
    plain_split = F.split("text", re.escape(dialect.separator), -1)  # The same, and much faster.
    return F.when(F.col("text").contains('"'), fields).otherwise(plain_split)


def unquote(field: Column) -> Column:
    """A field's value."""
    field = F.btrim(field, F.lit(SPACES))
    inner = F.regexp_replace(field, r'^"|"$|(")"', "$1")
    return F.when(field.startswith('"'), F.btrim(inner, F.lit(SPACES))).otherwise(field)


def _parse(spark: SparkSession, files: Sequence[File], layout: Layout) -> DataFrame:
    dialect, text, fields = layout.dialect, F.col("text"), F.col("fields")
    rows = read_lines(spark, files, dialect.row if layout.multiline else None)
    rows = rows.where(~text.rlike(dialect.blank + f"|{COMMENT}" * layout.comments))
    if layout.preamble:
        # By their text, so that a header is also dropped where files were joined end to end.
        marked = [mark + row for row in layout.preamble for mark in ("", "\ufeff")]
        rows = rows.where(~text.isin(marked))
    rows = rows.withColumn("fields", split_fields(dialect))
    surplus = F.array_join(F.slice(fields, layout.width + 1, F.size(fields)), "")
    fault = (
        line_fault()
        .when(
            text.contains('"') & ~text.rlike(dialect.sound),
            "a quoted field does not end in a quote; if it holds a line break, set `multiline`",
        )
        .when(
            (F.size(fields) > layout.width) & surplus.rlike(f'[^"{SPACES}]'),
            f"the row has more than {layout.width} fields",
        )
    )
    values = (unquote(F.get(fields, place)).alias(column) for column, place in layout.places)
    used = sorted(place for _, place in layout.places)
    shown = F.concat_ws(dialect.separator, *(F.get(fields, place) for place in used))
    if len(used) < layout.width:  # The fields of a broken row may have slipped into other columns.
        shown = F.when(fault.isNull(), shown).otherwise("")
    return rows.select(*values, *trace(shown, F.col("file"), fault=fault, line=text))


def _columns(layout: Layout) -> dict[str, str]:
    return {c: layout.names[p] if layout.names else str(p + 1) for c, p in layout.places}


def _notes(layout: Layout, source: Source) -> dict[str, Any]:
    separator = layout.dialect.separator
    numbers = (n for c, place in layout.places if c in NUMBERS for n in layout.column(place))
    decimal = source.decimal or find_decimal(numbers, separator)
    return {"separator": separator, "header": bool(layout.names), "decimal": decimal}


def _hints(head: str, layout: Layout) -> dict[str, bool]:
    """What SNAP's and KONECT's first comments, or Gephi's `Type` column, say about the graph."""
    words = set(re.findall(r"\A[#%] (\w+)", head))
    names = [plain(name) for name in layout.names]
    if "type" in names:
        words = set(layout.column(names.index("type")))
    return _HINTS.get(words.pop().lower(), {}) if len(words) == 1 else {}
