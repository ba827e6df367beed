"""Text formats that are made for graphs: adjacency lists and MatrixMarket."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from amble.config.inputs import Source
from amble.errors import InputError
from amble.inputs.dialect import COMMENT, Dialect
from amble.inputs.input_file import InputFile, Span, about, inspect_each
from amble.inputs.lines import read_lines
from amble.inputs.raw import Fault, RawInput, RawRows
from amble.inputs.schemas import InputSchema
from amble.tables import MAX_VERTICES

_BANNER = (
    r"%%matrixmarket +matrix +coordinate +(real|double|integer|pattern) +(general|symmetric)\s*"
)


def open_adjacency(files: Sequence[InputFile], source: Source, schema: InputSchema) -> RawInput:
    """Rows of a vertex and its neighbours. As a list of ids, each row gives its vertex."""
    dialect, parts = Dialect(source.separator or " "), []
    for file, title_lines in zip(files, inspect_each(files, _networkx_title), strict=True):
        parts += file.parts(partial(_parse_adjacency, dialect, schema.required, title_lines))
    columns = dict(zip(schema.required, ("vertex", "neighbour"), strict=False))
    return RawInput(parts, columns, notes={"separator": dialect.separator})


def open_matrix(files: Sequence[InputFile], source: Source, schema: InputSchema) -> RawInput:
    """A sparse matrix, whose row and column numbers are the ids."""
    with about(files[0].name):
        if len(files) > 1 or schema.name not in ("edges", "interactions"):
            raise InputError("a MatrixMarket input is one file, of edges or interactions")
        lines = re.split(r"\r\n|\r|\n", files[0].head())
        banner = re.fullmatch(_BANNER, lines[0].lower())
        if not banner:
            raise InputError("only real, general or symmetric `coordinate` matrices can be read")
        start = next((n for n, line in enumerate(lines) if re.match(r"\s*[^%\s]", line)), 0)
        if not re.fullmatch(r"\s*\d+\s+\d+\s+\d+\s*", lines[start]):
            raise InputError(f"row {start + 1} must give the numbers of rows, columns and entries")
        height, width, entries = map(int, lines[start].split())
        if max(height, width) > MAX_VERTICES:
            raise InputError(f"its size is over the limit of {MAX_VERTICES:,} vertices")
    names = ("row", "column") if banner[1] == "pattern" else ("row", "column", "value")
    columns = dict(zip(schema.order, names, strict=False))
    notes = {"shape": [height, width], "entries": entries, "directed": banner[2] == "general"}
    if height != width:
        notes |= {"directed": False, "bipartite": True}
    parts = files[0].parts(partial(_parse_matrix, list(columns), start + 1))
    return RawInput(parts, columns, notes=notes)


def _networkx_title(file: InputFile) -> int:
    """1 if the file starts as NetworkX's do, with a comment that has no space after its mark."""
    return len(re.findall(r"\A#[^\r\n]*\r?\n# ", file.head()))


def _parse_adjacency(
    dialect: Dialect, columns: Sequence[str], title_lines: int, span: Span
) -> Iterator[RawRows]:
    for lines in read_lines(span):
        is_title = (lines.numbers <= title_lines) & (span.place == 0)
        lines = lines.without(is_title | lines.matching(f"{dialect.blank}|{COMMENT}"))
        fields = dialect.fields(lines.texts)
        rows, neighbors = np.arange(len(lines.texts)), []
        if len(columns) == 2:
            rows, indices = fields.filled_from(1)
            broken = np.flatnonzero(fields.broken)  # They have no neighbours, but must be reported.
            rows = np.concatenate([rows, broken])
            neighbors = [
                pa.concat_arrays([fields.values.take(indices), pa.nulls(len(broken), "utf8")])
            ]
        values = dict(zip(columns, [fields.column(0).take(rows), *neighbors], strict=True))
        faults = [Fault(fault.rows[rows], fault.reason) for fault in (lines.fault, fields.fault)]
        yield RawRows(values, lines.numbers[rows], lines.end, faults, dialect.separator)


def _parse_matrix(columns: Sequence[str], header_lines: int, span: Span) -> Iterator[RawRows]:
    for lines in read_lines(span):
        # An entry may read just like the line of sizes, which therefore goes by its position.
        is_header = (lines.numbers <= header_lines) & (span.place == 0)
        lines = lines.without(is_header | lines.matching(r"^\s*(%|$)"))
        fields = Dialect(" ").fields(lines.texts)
        misshapen = Fault(fields.counts != len(columns), f"an entry has {len(columns)} fields")
        values = {column: fields.column(place) for place, column in enumerate(columns)}
        yield RawRows(values, lines.numbers, lines.end, [lines.fault, misshapen], " ")
