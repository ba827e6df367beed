"""The tables that amble publishes, each declared once."""

from collections.abc import Sequence
from typing import NamedTuple

FORMAT_VERSION = 2
MAX_VERTICES = 2**31 - 1
SIDE_TABLES = frozenset({"metrics", "rejects"})
"""The tables that describe a run, and so come and go with its other tables."""


class Table(NamedTuple):
    """A table's name, meaning and leading columns. The type `id` stands for the input's own."""

    name: str
    about: str
    columns: dict[str, str]

    def check(self, columns: Sequence[str]) -> None:
        """Raise unless `columns` begin with the declared ones."""
        if list(columns[: len(self.columns)]) != list(self.columns):
            raise TypeError(f"{self.name} must begin with {list(self.columns)}, not {columns}")


def _table(name: str, about: str, columns: str) -> tuple[str, Table]:
    return name, Table(name, about, dict(column.split() for column in columns.split(", ")))


TABLES = dict(
    [
        _table(
            "walks",
            "One row per random walk. `path` begins with `start`, and ends early at a vertex "
            "with no way out.",
            "start id, number int, path array<id>",
        ),
        _table(
            "embeddings",
            "One row for every vertex. `status` is `trained`, `inferred` or `isolated`; an "
            "isolated one has zeros. Vectors are comparable exactly when their `space` is equal.",
            "id id, embedding array<float>, status string, space string",
        ),
        _table(
            "labels",
            "A vertex's scores sum to 1 before the top-k cut, and `mass` is the share that real "
            "labels had against the dummy label. With a single label, `score` is graded evidence "
            "instead. A vertex whose mass is under the floor has one row with a null label.",
            "id id, label id, score double, rank int, mass double, is_seed boolean",
        ),
        _table(
            "recommendations",
            "Unseen items for each user. `source` is `adsorption` or `fallback`, and `because` "
            "lists the user's own items that gave most.",
            "user_id id, item_id id, rank int, score double, source string, because array<id>",
        ),
        _table(
            "related",
            "Items seen by the same users. `support` counts those users.",
            "item_id id, related_id id, rank int, score double, support bigint",
        ),
        _table(
            "graph_embeddings",
            "One vector per graph, when the edges have a graph column.",
            "graph_id id, embedding array<float>",
        ),
        _table(
            "friends",
            "Vertices that are likely to be linked and are not yet.",
            "id id, friend_id id, rank int, score double, mutual_count int",
        ),
        _table(
            "neighbors",
            "The nearest vectors by cosine.",
            "id id, neighbor_id id, rank int, similarity double",
        ),
        _table("clusters", "DBSCAN clusters; null for noise.", "id id, cluster bigint"),
        _table("metrics", "What the run measured.", "name string, value double"),
        _table(
            "rejects",
            "The input rows that were skipped on request. `row` holds the values of the columns "
            "in use. `file` and the row's `number` in it are null where the source has none.",
            "row string, reason string, file string, number bigint",
        ),
    ]
)
