"""Check every row of an input while writing its snapshot, in one Spark action."""

import datetime
import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql import types as T

from amble.errors import InputError
from amble.sources import times, values
from amble.sources.complaints import describe_bad_rows, refuse_doubtful_headers
from amble.sources.failures import about
from amble.sources.kinds import NUMBERS, Kind, is_bipartite
from amble.sources.raw import Raw
from amble.sources.snapshot import ALL_ROWS, GOOD_ROWS, MAX_REJECT_LENGTH, Snapshot
from amble.storage.folder import Folder

_LATE = "late"
_ONLY_CHECKED = {"edges": "timestamp", "labels": "weight"}


@dataclass(frozen=True)
class Rules:
    """What is asked of an input's rows, and how their values are spelled."""

    date: datetime.date | None = None
    max_bad_share: float = 0
    may_be_empty: bool = False
    decimal: str | None = None
    date_format: str | None = None
    weighted: bool = True


class _Tally(NamedTuple):
    good: int
    bad: int
    late: int
    digest: int
    """The sum of the good rows' hashes."""


def validate(raw: Raw, kind: Kind, folder: Folder, rules: Rules) -> Snapshot:
    """Write the snapshot of `raw`, or raise an `InputError` that says what is wrong with it."""
    spark = raw.frame.sparkSession
    with about(raw.notes["origin"]):
        rows = _judge(raw, kind, rules)
        schema = T.StructType(
            [T.StructField(f.name, f.dataType) for f in rows.schema if f.name in kind.usual]
        )
        tally = _write(rows, schema, folder / ALL_ROWS)
        written = spark.read.schema(rows.schema).parquet((folder / ALL_ROWS).pattern)
        refuse_doubtful_headers(written, raw)
        _enforce(rules, tally, raw, written)
        if tally.bad or tally.late:
            good = written.where(F.col("reason").isNull()).select(*schema.names)
            good.write.parquet((folder / GOOD_ROWS).uri, mode="overwrite")
    notes = raw.notes | {"columns": raw.columns, "late": tally.late}
    if is_bipartite(raw.columns):
        notes["bipartite"] = True
    content = f"{schema.names} {tally.good} {tally.digest}"
    fingerprint = hashlib.sha256(content.encode()).hexdigest()[:32]
    return Snapshot(folder, schema.json(), tally.good, fingerprint, tally.bad, notes)


def _enforce(rules: Rules, tally: _Tally, raw: Raw, written: DataFrame) -> None:
    total = tally.good + tally.bad + tally.late
    if raw.notes.get("entries", total) != total:
        raise InputError(f"{raw.notes['entries']} entries are announced, but there are {total}")
    if tally.bad > rules.max_bad_share * total:
        lines = [f"bad rows: {tally.bad} of {total}", *describe_bad_rows(written)]
        if rules.max_bad_share:
            lines.append(f"That is more than input.max_bad_share ({rules.max_bad_share:g}) allows.")
        elif rules.date:
            lines.append("To skip bad rows, set `input.bad_rows: skip`.")
        raise InputError("\n".join(lines))
    if not tally.good and not rules.may_be_empty:
        if tally.late:
            raise InputError(f"every row is later than {rules.date}")
        raise InputError("every row is bad" if tally.bad else "there are no rows")


def _judge(raw: Raw, kind: Kind, rules: Rules) -> DataFrame:
    """The typed columns, and then `row`, `reason`, `file` and `position`, null in a good row."""
    checked = _check_columns(raw, rules)
    if kind.name == "edges" and not rules.weighted:
        checked.pop("weight", None)
    if kind.name == "edges" and "timestamp" in checked:
        # An edge's time only tells whether it is late, so it may be missing, or count anything.
        value, fault = checked["timestamp"]
        unreadable = value.isNull() & (fault != "is empty")
        advice = F.lit(", or leave it out with `columns: {timestamp: null}`")
        checked["timestamp"] = values.Checked(value, F.when(unreadable, F.concat(fault, advice)))
    reasons = [F.col("fault")]
    for column, (_, fault) in checked.items():
        name = raw.columns[column]
        title = f"column '{name}'" if name == column else f"column '{name}' ({column})"
        reasons.append(F.concat(F.lit(f"{title} "), fault))
    reason = F.coalesce(*reasons)
    if rules.date and "timestamp" in checked:
        next_day = (rules.date - datetime.date(1970, 1, 1)).days + 1
        is_late = F.unix_seconds(checked["timestamp"].value) >= next_day * 86_400
        reason = F.when(is_late, _LATE).otherwise(reason)
    columns = {
        column: checked[column].value if column in checked else F.lit(kind.defaults[column])
        for column in kind.usual
        if column in checked.keys() | kind.defaults.keys()
        and column != _ONLY_CHECKED.get(kind.name)
    }
    typed = (value.alias(column) for column, value in columns.items())
    rows = raw.frame.select(*typed, "row", reason.alias("reason"), "file", "position", "line")
    is_bad = F.col("reason") != _LATE
    return rows.withColumns(
        {
            "row": F.when(is_bad, F.substring("row", 1, MAX_REJECT_LENGTH)),
            "line": F.when(is_bad, F.substring("line", 1, MAX_REJECT_LENGTH)),
            "file": F.when(is_bad, F.col("file")),
            "position": F.when(is_bad, F.col("position")),
        }
    )


def _check_columns(raw: Raw, rules: Rules) -> dict[str, values.Checked]:
    types = {field.name: field.dataType for field in raw.frame.schema}
    checked = {}
    for column, name in raw.columns.items():
        value, given = F.col(column), types[column]
        if isinstance(given, T.NullType):
            given = types[column] = T.StringType()
            value = value.cast(given)
        if not isinstance(given, T.AtomicType) or given.typeName() == "variant":
            raise InputError(
                f"column '{name}' is {given.simpleString()}; it must hold single values"
            )
        if column in NUMBERS:
            checked[column] = values.number(value, given, column, rules.decimal)
        elif column == "timestamp":
            checked[column] = times.timestamp(value, given, rules.date_format)
        elif column in ("src", "dst"):
            wanted = values.common_type(types["src"], types["dst"])
            checked[column] = values.identifier(value, given, wanted)
        else:
            wanted = T.StringType() if column == "type" else given
            checked[column] = values.identifier(value, given, wanted)
    return checked


def _write(rows: DataFrame, schema: T.StructType, folder: Folder) -> _Tally:
    reason, observation = F.col("reason"), Observation()
    # As a column, the hash is compiled; an observation's own expressions are interpreted.
    digest = F.when(reason.isNull(), F.xxhash64(*map(_hashable, schema.names)))
    rows.withColumn("digest", digest.cast(T.DecimalType(20, 0))).observe(
        observation,
        F.count("digest").alias("good"),
        F.count(F.when(reason != _LATE, 1)).alias("bad"),
        F.count(F.when(reason == _LATE, 1)).alias("late"),
        F.sum("digest").alias("digest"),
    ).drop("digest").write.parquet(folder.uri, mode="overwrite")
    return _Tally(**{name: int(value or 0) for name, value in observation.get.items()})


def _hashable(column: str) -> Column:
    """Ids count by their text, as they do in a graph."""
    return (
        F.col(column) if column in (*NUMBERS, "timestamp") else F.col(column).cast(T.StringType())
    )
