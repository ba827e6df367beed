"""How good ranked lists are."""

import numpy as np

from amble.kernels.csr import Csr, cells_of

MEASURES = ("precision", "recall", "ndcg")


def hits(lists: np.ndarray, truth: Csr) -> np.ndarray:
    """Which entries of `lists` (users × k, -1 for a gap) are in their user's row of `truth`."""
    return np.isin(cells_of(np.arange(len(lists))[:, None], lists), truth.cells)


def measures(lists: np.ndarray, truth: Csr) -> np.ndarray:
    """Precision, recall and NDCG at k, in a row for each user who has a true item.

    With h the hits and t the true items, precision is h / k however short the list, and recall is
    h / t. NDCG (Järvelin, Kekäläinen 2002) sums 1 / log₂(1 + rank) over the hits, as a share of
    what the best list would get.
    """
    k, judged = lists.shape[1], truth.lengths > 0
    found, wanted = hits(lists, truth)[judged], truth.lengths[judged]
    gains = 1 / np.log2(np.arange(k) + 2)
    best = np.cumsum(gains)[np.minimum(wanted, k) - 1]
    count = found.sum(axis=1)
    return np.column_stack([count / k, count / wanted, (found * gains).sum(axis=1) / best])
