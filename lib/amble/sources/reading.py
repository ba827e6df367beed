"""From a source in the settings to its snapshot."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import ParseException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from amble.config.inputs import Source
from amble.errors import InputError
from amble.redaction import redact
from amble.sources.delimited import read_delimited
from amble.sources.failures import about, cause_of
from amble.sources.graph_text import read_adjacency, read_matrix
from amble.sources.head import File
from amble.sources.json_lines import read_json_lines
from amble.sources.kinds import KINDS, Kind
from amble.sources.paths import FILE_FORMATS, dated_paths, locate
from amble.sources.raw import Raw, from_frame
from amble.sources.snapshot import Snapshot
from amble.sources.validation import Rules, validate
from amble.storage.folder import Folder

_TEXT_READERS = {
    "csv": read_delimited,
    "json": read_json_lines,
    "adjlist": read_adjacency,
    "mtx": read_matrix,
}
_SYNONYMS = {"tsv": "csv", "jsonl": "json"}


def read(
    spark: SparkSession,
    source: Source,
    kind: str,
    folder: Folder,
    *,
    date: datetime.date,
    max_bad_share: float = 0,
    may_be_empty: bool = False,
    weighted: bool = True,
) -> Snapshot:
    """Read `source` once, check it as an input of this `kind`, and keep a copy in `folder`.

    Rows later than `date` are left out. Raises `InputError` if more than `max_bad_share` of the
    rows are bad, or if none is left, unless the input `may_be_empty`. Edges that are not
    `weighted` all weigh 1, whatever their weight column holds.
    """
    origin = _origin(source, date)
    if source.path is None:
        with about(origin):
            raw = _read_catalog(spark, source, KINDS[kind], date)
    else:
        raw = _read_path(spark, source, KINDS[kind], date)
    rules = Rules(
        date,
        max_bad_share,
        may_be_empty,
        raw.notes.get("decimal", source.decimal),
        source.date_format,
        weighted,
    )
    return validate(replace(raw, notes={"origin": origin} | raw.notes), KINDS[kind], folder, rules)


def _origin(source: Source, date: datetime.date) -> str:
    if source.path is not None:
        return redact(source.path if source.days > 1 else dated_paths(source, date)[date])
    if source.table is not None:
        return redact(f"table {source.table}")
    return "the query" if source.sql else f"the {source.format} source"


def _read_catalog(spark: SparkSession, source: Source, kind: Kind, date: datetime.date) -> Raw:
    if source.sql is not None:
        frame, format = _query(spark, source.sql.replace("{date}", date.isoformat())), "sql"
    elif source.table is not None:
        frame, format = _reader(spark, source, date).table(source.table), "table"
    else:
        frame, format = _reader(spark, source, date).load(format=source.format), str(source.format)
    return replace(from_frame(frame, kind, source.columns), notes={"format": format})


def _query(spark: SparkSession, text: str) -> DataFrame:
    """Run `text` only if it is a query, since `spark.sql` carries out any other statement at once.

    Spark's grammar allows nothing but a query as the body of a view, and EXPLAIN runs nothing.
    """
    try:
        spark.sql(f"EXPLAIN CREATE TEMPORARY VIEW amble AS {text}")
    except ParseException as error:
        raise InputError(f"`sql` must be one query, such as a SELECT. {cause_of(error)}") from None
    return spark.sql(text)


def _read_path(spark: SparkSession, source: Source, kind: Kind, date: datetime.date) -> Raw:
    conf = dict(spark.sparkContext.getConf().getAll())
    names = locate(source, date, conf)
    first = File.at(names[0], conf)
    files = [first.sibling(name) for name in names]
    with about(first.name):
        format = _SYNONYMS.get(source.format or "", source.format) or first.format()
        if format == "json" and not source.options and first.head().lstrip().startswith("["):
            source = source.model_copy(update={"options": {"multiLine": True}})
    if format in _TEXT_READERS and not source.options:
        raw = _TEXT_READERS[format](spark, files, source, kind)
    else:
        with about(_origin(source, date)):
            raw = _read_with_spark(spark, files, format, source, kind, date)
    return replace(raw, notes={"format": format, "files": len(files)} | raw.notes)


def _read_with_spark(
    spark: SparkSession,
    files: Sequence[File],
    format: str,
    source: Source,
    kind: Kind,
    date: datetime.date,
) -> Raw:
    if source.format not in FILE_FORMATS:
        frames = [_reader(spark, source, date).load(file.place.uri, format) for file in files]
        return from_frame(reduce(DataFrame.unionByName, frames), kind, source.columns)
    if format == "parquet" and _has_nanoseconds(files[0]):
        spark = spark.newSession()  # The caller's settings stay as they are.
        spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
    defaults = {"mergeSchema": "true", "mode": "FAILFAST", "primitivesAsString": "true"}
    if format == "csv":
        defaults |= {"header": str(source.header is not False), "enforceSchema": "false"}
        defaults |= {"sep": source.separator or ",", "escape": '"'}
    path = dated_paths(source, date)[date]
    root = Folder.at(path).uri if files[0].place.is_local else path.rstrip("/")
    if all(re.match(f"{re.escape(root)}/[^/]+=.*/", file.place.uri) for file in files):
        defaults["basePath"] = root  # Its folders, named `column=value`, hold a column.
    reader = _reader(spark, source, date, **defaults)
    frame = reader.load([file.place.pattern for file in files], format)
    position = F.col("_metadata.row_index") + 1 if format == "parquet" else None
    return from_frame(frame, kind, source.columns, F.col("_metadata.file_path"), position)


def _reader(
    spark: SparkSession, source: Source, date: datetime.date, **defaults: str
) -> DataFrameReader:
    given = {k: str(v).replace("{date}", date.isoformat()) for k, v in source.options.items()}
    return spark.read.options(**defaults).options(**given)


def _has_nanoseconds(file: File) -> bool:
    """pandas writes times in nanoseconds, for which Spark has no type."""
    try:
        schema = pq.read_schema(file.place.path, filesystem=file.place.system)
    except pa.ArrowInvalid:
        raise InputError(f"{file.name} is not a whole Parquet file") from None
    return any(pa.types.is_timestamp(type) and type.unit == "ns" for type in schema.types)
