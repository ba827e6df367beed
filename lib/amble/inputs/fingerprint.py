"""An input's fingerprint: a digest of the sum of its rows' hashes, which no order can change.

Published manifests hold fingerprints, and a later run compares its own with them. So the hash of
a row must never change. It equals Spark's `xxhash64` of the row with its ids cast to text.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from amble.inputs.column_types import as_text
from amble.inputs.schemas import holds_ids
from amble.kernels.xxhash import xxhash64

_SEED = 42


def row_hashes(rows: pa.RecordBatch) -> np.ndarray:
    """A signed 64-bit hash of each row. Each column's hash is the seed of the next one's."""
    hashes = np.full(len(rows), _SEED, np.uint64)
    for column, values in zip(rows.schema.names, rows.columns, strict=True):
        if holds_ids(column):
            texts = values if pa.types.is_binary(values.type) else as_text(values)
            texts = texts.cast(pa.large_binary())
            _, starts, data = texts.buffers()
            offsets = np.frombuffer(starts, np.int64)[texts.offset :][: len(rows) + 1].copy()
        else:
            data, offsets = values.to_numpy().tobytes(), np.arange(len(rows) + 1) * 8
        hashes = xxhash64(offsets, np.frombuffer(bytes(data or b""), np.uint8), hashes)
    return hashes.view(np.int64)


def hash_sum(rows: pa.RecordBatch) -> int:
    """The exact sum of the rows' hashes, which is added up in halves so that it cannot overflow."""
    hashes = row_hashes(rows)
    return (int((hashes >> 32).sum()) << 32) + int((hashes & 0xFFFFFFFF).sum())


def fingerprint(columns: Sequence[str], rows: int, total: int) -> str:
    """The fingerprint of an input with this many `rows`, whose hashes add up to `total`."""
    return hashlib.sha256(f"{list(columns)} {rows} {total}".encode()).hexdigest()[:32]
