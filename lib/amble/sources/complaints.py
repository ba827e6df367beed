"""Messages about an input's rows. The extra passes that they need are made only here."""

import re
from itertools import groupby
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from amble.errors import InputError
from amble.sources.head import File
from amble.sources.kinds import NUMBERS
from amble.sources.raw import Raw
from amble.sources.snapshot import MAX_REJECT_LENGTH

EXAMPLES = 5


def describe_bad_rows(rows: DataFrame) -> list[str]:
    """A line for each of the first few bad rows, with its place and its cause."""
    bad = rows.where(F.col("row").isNotNull()).select("file", "position", "row", "reason", "line")
    conf = dict(rows.sparkSession.sparkContext.getConf().getAll())
    lines = []
    for uri, group in groupby(bad.take(EXAMPLES), lambda example: example.file):
        examples = list(group)
        file = File.at(unquote(uri), conf) if uri else None
        numbers = [example.position for example in examples]
        if file and file.format() not in ("parquet", "orc"):
            numbers = _line_numbers(file, [example.line for example in examples])
        for example, number in zip(examples, numbers, strict=True):
            place = [str(file.place)] if file else []
            place += [f"row {number}"] if number else []
            parts = (", ".join(place), example.reason, example.row and _shortened(example.row))
            lines.append("  " + ": ".join(filter(None, parts)))
    return lines


def refuse_doubtful_headers(rows: DataFrame, raw: Raw) -> None:
    """A first row with no known name is data only if one of its ids occurs in a different row."""
    if not raw.doubts:
        return
    ids = F.array(*(c for c in raw.columns if c not in (*NUMBERS, "timestamp")))
    wanted = [value for values in raw.doubts.values() for value in values]
    found = rows.select(ids.alias("ids"), F.explode(ids).alias("id"))
    counts = found.where(F.col("id").isin(wanted)).distinct().groupBy("id").count()
    repeated = {row.id for row in counts.where(F.col("count") > 1).collect()}
    for name, values in raw.doubts.items():
        if repeated.isdisjoint(values):
            which = "" if name == raw.notes["origin"] else f" of {name}"
            raise InputError(
                f"cannot tell whether the first row{which}, {_shortened(', '.join(values))}, "
                "is a header; set `header` to true or false"
            )


def _line_numbers(file: File, rows: list[str]) -> list[int | None]:
    """Spark does not number lines, so look for each row's text."""
    missing = {place: re.split("[\r\n]", row)[0] for place, row in enumerate(rows)}
    numbers: list[int | None] = [None] * len(rows)
    for number, line in enumerate(file.lines(), 1):
        if (text := line[:MAX_REJECT_LENGTH]) in missing.values():
            place = next(place for place in missing if missing[place] == text)
            numbers[place] = number
            del missing[place]
            if not missing:
                break
    return numbers


def _shortened(text: str) -> str:
    return repr(text[:120]) + "..." * (len(text) > 120)
