"""What every sink must do, as checks that take a sink and a way to read it."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amble.errors import InputError
from amble.storage import Folder
from tests.runs import DAY_1, DAY_2, DAY_3

AWKWARD = "it's a \\ `50%20` [x]* ${spark.master} #é?"


def vectors(ids, kind=None, **more):
    embedding = pa.array([[at, 0.5] for at in range(len(ids))], pa.list_(pa.float32()))
    return pa.table({"id": pa.array(ids, kind or pa.string()), "embedding": embedding, **more})


def put(sink, place, table, date, rows, is_current=lambda: True):
    """Write `rows` as two files in a new folder, and hand them to the sink. None removes."""
    folder, files = place / "_amble" / uuid.uuid4().hex, []
    for part in () if rows is None else (rows.slice(0, 1), rows.slice(1)):
        files.append(f"{len(files)}.parquet")
        with folder.create(files[-1]) as file:
            pq.write_table(part, file)
    sink.replace(table, date, folder, files, is_current)
    return folder, files


def as_rows(rows):
    """Records in a form that compares equal across readers. Nulls are left out."""
    return sorted(
        sorted((name, str(value)) for name, value in row.items() if value is not None)
        for row in rows
    )


def dated(**tables):
    return as_rows(row | {"dt": day} for day, rows in tables.items() for row in rows.to_pylist())


def spark_rows(frame):
    return as_rows(row.asDict() for row in frame.collect())


def delta_rows(location, **options):
    from deltalake import DeltaTable

    table = DeltaTable(location, storage_options=options).to_pyarrow_dataset().to_table()
    return as_rows(table.to_pylist())


def duckdb_rows(dataset):
    import duckdb

    found = duckdb.from_arrow(dataset)
    return as_rows(dict(zip(found.columns, row, strict=True)) for row in found.fetchall())


def keeps_the_contract(sink, read, folder):
    """Take the table `embeddings` through its life. Returns the rows that it ends with."""
    place = (folder if isinstance(folder, Folder) else Folder.at(folder)) / AWKWARD
    first, second, third = vectors(["a", "b", "c"]), vectors(["d", "e"]), vectors(["f", "007"])
    typed = vectors(["g", "h"], type=["user", "item"])

    def step(date, rows, **expected):
        if rows is not None:
            sink.check("embeddings", rows.schema)
        handed = put(sink, place, "embeddings", date, rows)
        assert read() == dated(**expected), (date, rows, read())
        return handed

    put(sink, place, "embeddings", DAY_1, first, lambda: False)
    step(DAY_1, vectors([]))
    step(DAY_1, first, **{DAY_1: first})
    step(DAY_2, second, **{DAY_1: first, DAY_2: second})
    handed = step(DAY_1, third, **{DAY_1: third, DAY_2: second})
    sink.replace("embeddings", DAY_1, *handed, lambda: True)
    for outdated in (first, None):
        put(sink, place, "embeddings", DAY_1, outdated, lambda: False)
    numbered = vectors([1, 2], pa.int64())
    with pytest.raises(InputError, match=r"`id` is string in .* int64 in this run; give"):
        sink.check("embeddings", numbered.schema)
    with pytest.raises(InputError, match="`id` is string"):
        put(sink, place, "embeddings", DAY_1, numbered)
    step(DAY_3, typed, **{DAY_1: third, DAY_2: second, DAY_3: typed})
    step(DAY_2, first, **{DAY_1: third, DAY_2: first, DAY_3: typed})
    step(DAY_2, vectors([]), **{DAY_1: third, DAY_3: typed})
    step(DAY_2, second, **{DAY_1: third, DAY_2: second, DAY_3: typed})
    for _ in range(2):
        step(DAY_1, None, **{DAY_2: second, DAY_3: typed})
    assert handed[0].names() == handed[1]  # The published files are not the sink's to delete.
    put(sink, place, "never_made", DAY_1, None)
    return dated(**{DAY_2: second, DAY_3: typed})


def takes_every_type_of_id(sink, read, folder):
    """A second night must find the type that the first one stored."""
    import datetime
    import decimal

    ids = {
        "small": pa.array([7], pa.int16()),
        "large": pa.array(["x"], pa.large_string()),
        "exact": pa.array([decimal.Decimal("1.50")], pa.decimal128(20, 2)),
        "day": pa.array([datetime.date(2020, 2, 29)]),
        "clock": pa.array([datetime.datetime(2020, 2, 29, 1, 2, 3)], pa.timestamp("us")),
        "real": pa.array([0.25]),
        "flag": pa.array([True]),
        "path": pa.array([[7, 8]], pa.large_list(pa.int8())),
    }
    rows = pa.table(ids)
    for date in (DAY_1, DAY_2):
        sink.check("walks", rows.schema)
        put(sink, Folder.at(folder), "walks", date, rows)
    assert read() == dated(**{DAY_1: rows, DAY_2: rows}), read()


def refuses(sink, table, folder, words):
    """The sink will not check, fill or empty `table`."""
    rows = vectors(["a"])
    with pytest.raises(InputError, match=words):
        sink.check(table, rows.schema)
    for given in (rows, None):
        with pytest.raises(InputError, match=words):
            put(sink, Folder.at(folder), table, DAY_1, given)
