"""The layout of a delimited file, told from its first rows: separator, header and columns."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

from amble.config.inputs import Source
from amble.errors import InputError
from amble.sources.dialect import COMMENT, Dialect
from amble.sources.kinds import NUMBERS, Kind, plain
from amble.sources.values import NUMBER, grouped

SEPARATORS = "\t,;| "
TITLE_ROWS = 20
SAMPLE_ROWS = 1000

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """How to read a file. Files with equal layouts can be read together."""

    dialect: Dialect
    width: int
    places: tuple[tuple[str, int], ...]
    """The position of each of amble's columns."""
    names: tuple[str, ...]
    """The header's names, if there is one."""
    preamble: tuple[str, ...]
    """The title and header rows."""
    comments: bool
    multiline: bool
    sample: Rows = field(compare=False)
    """The first rows of data."""
    doubtful: bool = field(compare=False)
    """Whether the first row is data only if one of its ids occurs again."""

    def values(self, column: str) -> list[str]:
        """One of amble's columns, in the sample."""
        place = dict(self.places).get(column)
        return [row[place] for row in self.sample if place is not None and place < len(row)]


def find_layout(head: str, source: Source, kind: Kind) -> Layout | None:
    """The layout of the file that starts with `head`, or None if it has no rows."""
    dialect = Dialect(source.separator or _separator(head, source, kind))
    texts = dialect.rows(head)
    multiline = any("\n" in text or "\r" in text for text in texts)
    remarks = list(takewhile(re.compile(COMMENT).match, texts))
    texts = texts[len(remarks) :][:SAMPLE_ROWS]
    if not texts:
        return None
    rows = [dialect.split(text) for text in texts]
    start = _header_end(rows, source, kind)
    names = rows[start - 1] if start else []
    comments = bool(remarks) or not names
    data = [
        row
        for text, row in zip(texts[start:], rows[start:], strict=True)
        if not (comments and re.match(COMMENT, text))
    ]
    width = len(names) or _width(data)
    if remarks and not names and source.header is not False:
        words = dialect.split(re.sub(COMMENT, "", remarks[-1]))
        names = words if len(words) == width and _is_header(words, source, kind) else []
    places = kind.match(names, source.columns) if names else kind.by_position(width, source.columns)
    known = names or remarks or source.header is False
    return Layout(
        dialect,
        width,
        tuple(places.items()),
        tuple(names),
        tuple(texts[:start]),
        comments,
        multiline or source.multiline,
        data,
        doubtful=not known and not _starts_with_data(data, places),
    )


def find_decimal(layout: Layout) -> str | None:
    """The decimal mark, if one of the sample's numbers shows it."""
    marked = [v for column in NUMBERS for v in layout.values(column) if re.search("[.,]", v)]
    for mark, other in (".,", ",."):
        for value in marked:
            fits = re.match(NUMBER, value.replace(mark, ".")) or re.match(grouped(mark), value)
            if mark in value and fits and not re.match(grouped(other), value):
                return mark
    if marked and layout.dialect.separator == ";" and re.match(grouped(","), marked[0]):
        raise InputError(f"{marked[0]} can be read in two ways; set `decimal` to '.' or ','")
    return None


def _separator(head: str, source: Source, kind: Kind) -> str:
    lines = [line for line in re.split("[\r\n]+", head) if not re.match(COMMENT, line)]
    text = "\n".join(lines[:100])
    splits = {mark: [*map(Dialect(mark).split, Dialect(mark).rows(text))] for mark in SEPARATORS}
    if source.header is not False:
        for place in range(TITLE_ROWS):
            for mark, rows in splits.items():
                row = rows[place] if place < len(rows) else []
                if len(row) > 1 and mark != " " and _is_header(row, source, kind):
                    return mark
    common = [m for m, rows in splits.items() if sum(len(r) > 1 for r in rows) * 2 > len(rows)]
    even = [mark for mark in common if len(set(map(len, splits[mark]))) == 1]
    if "\t" in common:
        return " " if " " in even and min(map(len, splits["\t"])) == 1 else "\t"
    if "," in common and any(_only_decimal_commas(splits[m]) for m in common if m != ","):
        common.remove(",")
    marks = [mark for mark in common if mark != " "]
    if len(marks) > 1:
        raise InputError(f"both '{marks[0]}' and '{marks[1]}' split the rows; set `separator`")
    if len(kind.required) == 1:  # Ids alone may well hold spaces.
        return marks[0] if marks else " " if " " in even else ","
    used = common or [mark for mark, rows in splits.items() if any(len(r) > 1 for r in rows)]
    if splits[","] and not used:
        raise InputError(f"found no separator in {splits[','][0][0][:80]!r}; set `separator`")
    return used[0] if used else ","


def _only_decimal_commas(rows: Rows) -> bool:
    return all(
        place > 1 and re.fullmatch(r"[-+\d.]*,\d+([eE][-+]?\d+)?", value)
        for row in rows
        for place, value in enumerate(row)
        if "," in value
    )


def _is_header(row: list[str], source: Source, kind: Kind) -> bool:
    named = {c: name for c, name in source.columns.items() if name and not name.isdecimal()}
    return len(kind.recognise(row, named)) >= len(kind.required)


def _header_end(rows: Rows, source: Source, kind: Kind) -> int:
    """How many rows the header and the title above it take."""
    if source.header is False:
        return 0
    for place, row in enumerate(rows[:TITLE_ROWS]):
        if not _is_header(row, source, kind):
            continue
        if source.header or all(_is_title(above, len(row)) for above in rows[:place]):
            return place + 1
        raise InputError(
            f"{', '.join(row)[:80]!r} looks like a header, and the rows above it like data; set "
            "`header: true` to skip those rows, or `header: false` to read all rows as data"
        )
    if source.header:
        width = _width(rows)
        return next((p + 1 for p, row in enumerate(rows) if not _is_title(row, width)), 1)
    first, rest = rows[0], rows[1:]
    ids = slice(len(kind.required))
    words_over_numbers = (
        len(rest) > 1
        and len(first) > 1
        and not any(re.match(NUMBER, value) for value in first)
        and all(re.match(NUMBER, value) for row in rest for value in row)
        and len(first[ids]) == len(kind.required)
    )
    return int(words_over_numbers or any(plain(name) for name in _chosen_names(source)))


def _chosen_names(source: Source) -> list[str]:
    return [name for name in source.columns.values() if name and not name.isdecimal()]


def _is_title(row: list[str], width: int) -> bool:
    return sum(map(bool, row)) < min(width, 2) or bool(
        re.match("[#%]", row[0]) and len(row) != width
    )


def _width(rows: Rows) -> int:
    """The commonest number of fields, and of two equally common the greater."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _starts_with_data(rows: Rows, places: dict[str, int]) -> bool:
    """Whether the first row holds a number where a header would hold a name, or a repeated id."""
    if not rows:
        return True
    first, *rest = ([row[p] if p < len(row) else "" for p in places.values()] for row in rows)
    others = {value for row in rest for value in row}
    if first == [str(place) for place in range(len(first))] and rest:  # pandas' default header
        return any(re.match(NUMBER, row[0]) for row in rest)
    return any(re.match(NUMBER, value) or value in others for value in first if value)
