"""CSV, and any other text with one separator between its fields."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amble.config.inputs import Source
from amble.errors import InputError
from amble.inputs.dialect import COMMENT
from amble.inputs.input_file import InputFile, Span, about, inspect_each
from amble.inputs.layout import Layout, find_layout
from amble.inputs.lines import read_lines
from amble.inputs.raw import RawInput, RawRows, mask
from amble.inputs.schemas import NUMBERS, InputSchema, holds_ids, plain
from amble.inputs.separators import find_decimal

_HINTS = {
    "directed": {"directed": True},
    "asym": {"directed": True},
    "undirected": {"directed": False},
    "sym": {"directed": False},
    "bip": {"directed": False, "bipartite": True},
}


def open_delimited(files: Sequence[InputFile], source: Source, schema: InputSchema) -> RawInput:
    """Read each file by its own header, so that their columns may differ in order."""

    def inspect(file: InputFile) -> Layout | None:
        layout = find_layout(file.head(), source, schema)
        if layout and file is not files[0]:  # There may be too many files to hold their samples.
            return replace(layout, sample=layout.sample[:1])
        return layout

    found = inspect_each(files, inspect)
    layouts = {file: layout for file, layout in zip(files, found, strict=True) if layout}
    if not layouts:
        raise InputError(f"{files[0].name}: there are no rows")
    first = next(iter(layouts))
    parts, doubts = [], {}
    for file, layout in layouts.items():
        if differing := dict(layouts[first].places).keys() ^ dict(layout.places).keys():
            raise InputError(
                f"only one of {first.name} and {file.name} has a column for {min(differing)}"
            )
        parts += file.parts(partial(_parse, replace(layout, sample=[])), whole=layout.multiline)
        if layout.doubtful:
            places = [place for column, place in layout.places if holds_ids(column)]
            doubts[file.name] = [value for at, value in enumerate(layout.sample[0]) if at in places]
    with about(first.name):
        head, leading = first.head(), layouts[first]
        if first is not files[0]:
            leading = find_layout(head, source, schema) or leading
        notes = _notes(leading, source) | _hints(head, leading)
    return RawInput(parts, _columns(leading), notes=notes, doubts=doubts)


def _parse(layout: Layout, span: Span) -> Iterator[RawRows]:
    dialect, places = layout.dialect, dict(sorted(layout.places, key=lambda pair: pair[1]))
    for lines in dialect.read_multiline(span) if layout.multiline else read_lines(span):
        skipped = lines.matching(dialect.blank + f"|{COMMENT}" * layout.comments)
        # A header goes by its text, so it is also dropped where files were joined end to end.
        for text in layout.preamble:
            skipped |= mask(pc.equal(lines.texts, text))
        lines = lines.without(skipped)
        columns, faults = dialect.columns(lines.texts, layout.width, places.values())
        if faults and len(places) < layout.width:
            # In a row of the wrong shape, an unused value may have slipped into a column in use.
            misshapen = np.logical_or.reduce([fault.rows for fault in faults])
            columns = [pc.if_else(misshapen, pa.scalar(None, pa.string()), c) for c in columns]
        values = dict(zip(places, columns, strict=True))
        yield RawRows(values, lines.numbers, lines.end, [lines.fault, *faults], dialect.separator)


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
