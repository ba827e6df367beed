"""A few of the ranked lists from each table that has them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from amble.output.published import Published, names_of, types_of
from amble.stages import TABLES

OWNERS = 3
RANKS = 5
LISTS = ("recommendations", "related", "friends", "neighbors")


class Entry(NamedTuple):
    name: str
    score: float
    note: str


class Sample(NamedTuple):
    table: str
    about: str
    lists: dict[str, list[Entry]]


def samples(published: Published) -> Iterator[Sample]:
    """The first lists of each table. Tables are in hash order, so those are a fair sample."""
    for table in LISTS:
        if batch := next(published.batches(table), None):
            yield Sample(table, TABLES[table].about.partition(".")[0], _lists(table, batch))


def _lists(table: str, batch: pa.Table) -> dict[str, list[Entry]]:
    owner, other, _, score, *_ = TABLES[table].columns
    batch = batch.filter(pc.less_equal(batch["rank"], RANKS))
    owners = names_of(batch[owner], types_of(batch))
    batch = batch.append_column("owner", owners).filter(pc.is_in(owners, owners.unique()[:OWNERS]))
    batch = batch.sort_by("rank")
    others = names_of(batch[other], types_of(batch, other.removesuffix("id")))
    lists: dict[str, list[Entry]] = {}
    for row, name in zip(batch.to_pylist(), others.to_pylist(), strict=True):
        lists.setdefault(row["owner"], []).append(Entry(name, row[score], _note(row)))
    return lists


def _note(row: dict[str, Any]) -> str:
    if row.get("because"):
        return f"because of {', '.join(map(str, row['because']))}"
    if "support" in row:
        return f"{row['support']:,} users"
    if "mutual_count" in row:
        return f"{row['mutual_count']:,} mutual"
    return row.get("source", "")
