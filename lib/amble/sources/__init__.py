"""Reading users' data: files, tables and Python objects become validated Parquet snapshots."""

from amble.sources.carried import carried_vertices
from amble.sources.objects import adopt, vertices_of
from amble.sources.paths import locate
from amble.sources.reading import read
from amble.sources.snapshot import Snapshot

__all__ = ["Snapshot", "adopt", "carried_vertices", "locate", "read", "vertices_of"]
