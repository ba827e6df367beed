"""The file of `--labels`, read without Spark: Parquet, or delimited text as for any input."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amble.config.inputs import Source
from amble.embedding.published import names_of
from amble.errors import InputError
from amble.sources.head import File
from amble.sources.kinds import KINDS
from amble.sources.layout import find_layout

_LINES_AT_ONCE = 1 << 16


def given_labels(
    path: Path | None, whole_graphs: bool
) -> Iterator[tuple[pa.Array, pa.ChunkedArray]]:
    """Batches of names and labels, unless the file's are of the other sort."""
    if path is None:
        return
    try:
        file = File.at(str(path), {})
        for batch in _parquet(file) if file.format() == "parquet" else _text(file):
            columns = dict(zip(batch.column_names, batch.columns, strict=True))
            if whole_graphs == ("id" in columns):
                return
            ids = columns.pop("graph" if whole_graphs else "id")
            yield names_of(ids, columns.get("type", columns.get("graph"))), columns["label"]
    except (InputError, OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {error}") from None


def _parquet(file: File) -> Iterator[pa.Table]:
    stored = pq.ParquetFile(file.place.path)
    places = KINDS["labels"].match(stored.schema_arrow.names, {})
    for batch in stored.iter_batches():
        yield pa.table({column: batch[place] for column, place in places.items()})


def _text(file: File) -> Iterator[pa.Table]:
    layout, lines = find_layout(file.head(), Source(path=file.name), KINDS["labels"]), file.lines()
    if layout is None:
        raise InputError("there are no rows")
    while block := list(islice(lines, None if layout.multiline else _LINES_AT_ONCE)):
        rows = [row + [""] * (layout.width - len(row)) for row in layout.data("\n".join(block))]
        if any(len(row) > layout.width for row in rows):
            raise InputError(f"a row has more than {layout.width} fields")
        yield pa.table(
            {c: pa.array([row[at] or None for row in rows], pa.string()) for c, at in layout.places}
        )
