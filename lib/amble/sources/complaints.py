"""Messages about an input's rows. The extra passes that they need are made only here."""

import re
from urllib.parse import unquote

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T

from amble.errors import InputError, redact
from amble.sources.head import File
from amble.sources.raw import Raw
from amble.sources.snapshot import MAX_REJECT_LENGTH

EXAMPLES = 5


def describe_bad_rows(rows: DataFrame, bad: int, total: int, max_bad_share: float) -> str:
    """Count the bad rows, and show some of them with their places and causes."""
    found = rows.where(F.col("row").isNotNull()).select("file", "position", "row", "reason")
    conf = dict(rows.sparkSession.sparkContext.getConf().getAll())
    lines = [f"{bad} of {total} rows {'is' if bad == 1 else 'are'} bad"]
    if max_bad_share:
        lines[0] += f", more than input.max_bad_share ({max_bad_share:g}) allows"
    last_seen: dict[tuple[str, str], int] = {}
    for example in found.take(EXAMPLES):
        place = ""
        if example.file:
            file = File.at(unquote(example.file), conf)
            key = (file.name, example.row)
            number = example.position or _line_number(file, example, last_seen.get(key, 0))
            last_seen[key] = number
            place = str(file.place) + f", row {number}" * bool(number) + ": "
        elif example.position:
            place = f"row {example.position}: "
        lines.append(f"  {place}{example.reason}: {_shortened(example.row)}")
    return "\n".join(lines)


def refuse_doubtful_headers(rows: DataFrame, raw: Raw) -> None:
    """A first row with no known name is data only if one of its ids occurs in another row."""
    if not raw.doubts:
        return
    columns = [f.name for f in rows.schema[:-4] if isinstance(f.dataType, T.StringType)]
    wanted = [value for values in raw.doubts.values() for value in values]
    ids = F.array_distinct(F.array(*(column for column in columns if column in raw.columns)))
    found = rows.select(F.explode(ids).alias("id")).where(F.col("id").isin(wanted))
    repeated = {row.id for row in found.groupBy("id").count().where("count > 1").collect()}
    for name, values in raw.doubts.items():
        if repeated.isdisjoint(values):
            raise InputError(
                redact(
                    f"{name}: cannot tell whether the first row, {_shortened(', '.join(values))}, "
                    "is a header; set `header` to true or false"
                )
            )


def _line_number(file: File, example: Row, after: int) -> int:
    """Spark does not number lines, so look for the row's text. Zero if it is not there."""
    if file.format() in ("parquet", "orc"):
        return 0
    start = re.split("[\r\n]", example.row)[0]
    cut_short = len(start) >= MAX_REJECT_LENGTH
    for number, line in enumerate(file.lines(), 1):
        if number > after and (line.startswith(start) if cut_short else line == start):
            return number
    return 0


def _shortened(text: str) -> str:
    return repr(text[:120]) + "..." * (len(text) > 120)
