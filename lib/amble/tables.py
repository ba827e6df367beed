"""How a published table is declared. Each stage declares the tables that it makes."""

from collections.abc import Sequence
from typing import NamedTuple

FORMAT_VERSION = 2
MAX_VERTICES = 2**31 - 1
SIDE_TABLES = frozenset({"metrics", "rejects"})
"""The tables that describe a run, and so come and go with its other tables."""


class Table(NamedTuple):
    """A table's name, leading columns and meaning.

    `schema` is written as `id id, rank int`, where the type `id` stands for the input's own.
    """

    name: str
    schema: str
    about: str

    @property
    def columns(self) -> list[str]:
        return [column.split()[0] for column in self.schema.split(", ")]

    def check(self, columns: Sequence[str]) -> None:
        """Raise unless `columns` begin with the declared ones."""
        if list(columns[: len(self.columns)]) != self.columns:
            raise TypeError(f"{self.name} must begin with {self.columns}, not {columns}")
