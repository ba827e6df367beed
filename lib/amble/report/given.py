"""The file of `--labels`, read without Spark: Parquet, or CSV with a header."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from amble.embedding.published import names_of
from amble.errors import InputError
from amble.sources.kinds import KINDS


def given_labels(
    path: Path | None, whole_graphs: bool
) -> Iterator[tuple[pa.Array, pa.ChunkedArray]]:
    """Batches of names and labels, unless the file's are of the other sort."""
    if path is None:
        return
    try:
        for batch in map(pa.table, _batches(path)):
            found = KINDS["labels"].recognise(batch.column_names, {})
            columns = {name: batch.column(place) for name, place in found.items()}
            if "label" not in columns or not {"id", "graph"} & columns.keys():
                raise InputError(f"{path} needs a header that names `label`, and `id` or `graph`")
            if whole_graphs == ("id" in columns):
                return
            ids = columns.pop("graph" if whole_graphs else "id")
            yield names_of(ids, columns.get("type", columns.get("graph"))), columns["label"]
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).iter_batches()
    delimiter = "\t" if ".tsv" in path.suffixes else ","
    parsing = csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    names = csv.open_csv(path, parse_options=parsing).schema.names
    as_text = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    return csv.open_csv(path, parse_options=parsing, convert_options=as_text)
