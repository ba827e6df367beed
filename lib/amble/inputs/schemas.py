"""The kinds of input, and how their columns are found by name or position."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from amble.errors import InputError

Chosen = Mapping[str, str | None]
"""The user's `columns`: a name, a position from 1, or None for a column that is to be left out."""

NUMBERS = ("weight", "rating", "inject", "abandon")

_USER = "user userid customer customerid"
_ITEM = "item itemid movie movieid product productid"
_ID = "id vertex vertexid node nodeid"
_LABEL = "label class category"
_TYPE = "type vertextype nodetype"
_GRAPH = "graph graphid"
_TIME = "timestamp ts datetime date time"


def holds_ids(column: str) -> bool:
    """Whether one of amble's columns holds ids, labels or types, and not numbers or times."""
    return column not in (*NUMBERS, "timestamp")


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


@dataclass(frozen=True)
class InputSchema:
    """The columns of one kind of input.

    `usual` lists each column's usual names, the best first. `order` is that of the columns in a
    file with no header. A column in `defaults` is in every snapshot. The ids of a kind that is
    `looked_up` only match those of other inputs, so a header taken for a row does no harm.
    """

    name: str
    usual: dict[str, str]
    required: tuple[str, ...]
    order: tuple[str, ...]
    defaults: dict[str, float | str] = field(default_factory=dict)
    looked_up: bool = False

    def recognise(self, names: Sequence[str], chosen: Chosen) -> dict[str, int]:
        """The positions of the columns that `names` holds under a chosen or usual name."""
        plains = [plain(name) for name in names]
        found = {}
        for column, name in chosen.items():
            if name in names:
                found[column] = names.index(name)
            elif name and plain(name) in plains:
                found[column] = plains.index(plain(name))
        for column, usual in self.usual.items():
            places = [plains.index(name) for name in usual.split() if name in plains]
            places = [place for place in places if place not in found.values()]
            if places and column not in chosen:
                found[column] = places[0]
        return found

    def match(self, names: Sequence[str], chosen: Chosen) -> dict[str, int]:
        """The position of each column among `names`."""
        self._check(chosen)
        found = self.recognise(names, chosen)
        for column, name in chosen.items():
            if name is not None and column not in found:
                found[column] = _position(column, name, names)
        others = [place for place in range(len(names)) if place not in found.values()]
        missing = [column for column in self.required if column not in found]
        if "graph" in found and "id" in missing:  # Labels of whole graphs.
            missing.remove("id")
        if len(missing) == len(self.required) == len(others):
            found |= zip(missing, others, strict=True)
            missing, others = [], []
        if self.name == "seeds" and others and "label" not in found.keys() | chosen.keys():
            missing.append("label")
        if missing:
            raise InputError(
                f"no column for {' and '.join(missing)} among {_listed(names)}; "
                f"set `columns: {{{missing[0]}: NAME}}`"
            )
        for column, place in found.items():
            if names[place] and names.count(names[place]) > 1 and column not in chosen:
                raise InputError(
                    f"two columns are named '{names[place]}'; "
                    f"choose one by its position, with `columns: {{{column}: {place + 1}}}`"
                )
        return self._distinct(found)

    def by_position(self, width: int, chosen: Chosen) -> dict[str, int]:
        """The position of each column in rows of `width` unnamed fields."""
        self._check(chosen)
        names = [str(place + 1) for place in range(width)]
        found = {c: _position(c, name, names) for c, name in chosen.items() if name is not None}
        if width > len(self.order) and not found:
            raise InputError(
                f"rows have {width} fields and no header; name those to read by position, as in "
                f"`columns: {{{self.order[0]}: 1}}`, or set `separator` or `format`"
            )
        placed = any(column in found for column in self.required) or width > len(self.order)
        for place, column in enumerate(self.order[:width]):
            wanted = column in self.required or not placed
            if wanted and column not in chosen and place not in found.values():
                found[column] = place
        if missing := [column for column in self.required if column not in found]:
            raise InputError(f"no field for {missing[0]}; set `separator` or `columns`")
        return self._distinct(found)

    def _check(self, chosen: Chosen) -> None:
        for column, name in chosen.items():
            if column not in self.usual:
                raise InputError(
                    f"`columns` names '{column}'; it may name {_listed([*self.usual])}"
                )
            if name is None and column in self.required:
                raise InputError(f"`columns` cannot leave out {column}")

    def _distinct(self, found: dict[str, int]) -> dict[str, int]:
        if len(set(found.values())) < len(found):
            raise InputError("`columns` names one column twice")
        return {column: found[column] for column in self.usual if column in found}


def is_bipartite(columns: Mapping[str, str]) -> bool:
    """Whether edges were read from columns that are named like users and items."""
    src, dst = (plain(columns.get(end, "")) for end in ("src", "dst"))
    return src in _USER.split() and dst in _ITEM.split()


def _position(column: str, name: str, names: Sequence[str]) -> int:
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise InputError(f"`columns` gives '{name}' for {column}, but there are only {_listed(names)}")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + ", ..." * (len(names) > 30)


_SCHEMAS = (
    InputSchema(
        "edges",
        {
            "src": f"src source from srcid sourceid fromid fromnodeid node1 id1 {_USER}",
            "dst": f"dst target to dest destination dstid targetid toid tonodeid node2 id2 {_ITEM}",
            "weight": "weight weights rating",
            "graph": _GRAPH,
            "timestamp": _TIME,
        },
        required=("src", "dst"),
        order=("src", "dst", "weight", "timestamp"),
        defaults={"weight": 1.0},
    ),
    InputSchema(
        "vertices",
        {"id": _ID, "type": _TYPE, "inject": "inject", "abandon": "abandon"},
        required=("id",),
        order=("id",),
    ),
    InputSchema(
        "seeds",
        {"id": _ID, "label": _LABEL, "weight": "weight score", "type": _TYPE},
        required=("id",),
        order=("id", "label", "weight"),
        defaults={"label": "seed", "weight": 1.0},
        looked_up=True,
    ),
    InputSchema(
        "labels",
        {"id": _ID, "graph": _GRAPH, "label": _LABEL, "type": _TYPE, "weight": "weight"},
        required=("id", "label"),
        order=("id", "label", "weight"),
        looked_up=True,
    ),
    InputSchema(
        "interactions",
        {"user": _USER, "item": _ITEM, "rating": "rating weight count plays", "timestamp": _TIME},
        required=("user", "item"),
        order=("user", "item", "rating", "timestamp"),
    ),
    InputSchema("users", {"user": f"{_USER} id"}, required=("user",), order=("user",)),
    InputSchema("items", {"item": f"{_ITEM} id"}, required=("item",), order=("item",)),
)
SCHEMAS = {schema.name: schema for schema in _SCHEMAS}
