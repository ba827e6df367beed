"""Pipelines for tests: small inputs, quick settings, and the published tables."""

import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import amble

REPOSITORY = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
DAY_1, DAY_2, DAY_3 = "2025-03-01", "2025-03-02", "2025-03-03"


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(f"{line}\n" for line in [header, *(",".join(map(str, r)) for r in rows)])
    )
    return str(path)


def config_of(folder, edges, seeds=None, **sections):
    """Write the inputs, and return a pipeline that embeds them in 16 dimensions."""
    inputs = {"edges": write_csv(folder / "edges.csv", "src,dst", edges)}
    if seeds:
        inputs["seeds"] = write_csv(folder / "seeds.csv", "id,label", seeds)
    embedding = {"method": "deepwalk", "dimensions": 16} | sections.pop("embedding", {})
    return {"input": inputs, "output": str(folder / "out"), "embedding": embedding, **sections}


def table(output, name, date=None):
    return pq.read_table(amble.latest(output, name, date), partitioning=None).to_pandas()


def vectors(output, date=None):
    rows = table(output, "embeddings", date)
    return dict(zip(rows.id, map(np.array, rows.embedding), strict=True))


def same_vectors(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[v], second[v]) for v in first)


def contents(folder, part=""):
    """A digest of each file whose path holds `part`."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and part in str(path))
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def command(*words, **options):
    return subprocess.run(
        [BIN / "amble", *map(str, words)], capture_output=True, text=True, **options
    )
