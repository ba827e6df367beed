"""The memory that recommending takes, known before it starts."""

import numpy as np

from amble import identity
from amble.config.recommend import RecommendSettings
from amble.engine import Worker
from amble.engine.parquet import batches
from amble.inputs import Snapshot
from amble.items.row_batches import BATCH_ENTRIES

_ROW_BYTES = 200
_LABEL_BYTES = 40
_SKETCH = 1024
BATCH_BYTES = BATCH_ENTRIES * _LABEL_BYTES


def memory(rows: int, items: int, settings: RecommendSettings) -> int:
    """The bytes of arrays at the peak, on one shard."""
    labels = min(max(settings.labels, settings.k, settings.related or 0), items)
    return rows * _ROW_BYTES + items * labels * _LABEL_BYTES


def count_items(worker: Worker, interactions: Snapshot) -> int:
    """Estimate the distinct items within about 3%, from their smallest hashes.

    This is the k-minimum-values sketch (Bar-Yossef et al. 2002).
    """

    def smallest(_: Worker, name: str) -> np.ndarray:
        found = np.empty(0, np.uint64)
        for batch in batches(interactions.folder, name, ["item"]):
            hashes = identity.hashes(identity.text(batch["item"].unique()))
            found = np.union1d(found, hashes)[:_SKETCH]
        return found

    found = np.unique(np.concatenate(worker.map(smallest, interactions.files)))[:_SKETCH]
    return len(found) if len(found) < _SKETCH else round((_SKETCH - 1) * 2**64 / int(found[-1]))
