"""The interactions of a shard's users, as flat arrays."""

from typing import NamedTuple

import numpy as np

from amble.kernels.csr import Csr, cells_of


class Events(NamedTuple):
    """One row for each interaction, sorted by user, item and time.

    A row of weight 0 only says that the user has seen the item. Times are in seconds. A draw is a
    random number in [0, 1) that belongs to the user–item pair, so repeats of a pair share it.
    """

    users: np.ndarray
    items: np.ndarray
    weights: np.ndarray
    times: np.ndarray
    draws: np.ndarray

    def where(self, kept: np.ndarray) -> "Events":
        return Events(*(column[kept] for column in self))

    def cells(self) -> np.ndarray:
        """A number for each row's pair, which rises with user and then item."""
        return cells_of(self.users, self.items)

    def firsts(self) -> np.ndarray:
        """The row at which each pair begins."""
        return np.flatnonzero(np.diff(self.cells(), prepend=-1))

    def pairs(self) -> "Events":
        """One row for each pair, with its total weight and last time."""
        firsts = self.firsts()
        return self.where(firsts)._replace(
            weights=np.add.reduceat(self.weights, firsts),
            times=np.maximum.reduceat(self.times, firsts),
        )

    def liked(self) -> "Events":
        """The rows that have a positive weight."""
        return self.where(self.weights > 0)

    def rows(self, height: int) -> Csr:
        """The items and weights of each user."""
        return Csr(np.searchsorted(self.users, np.arange(height + 1)), self.items, self.weights)
