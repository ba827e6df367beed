"""What every public function does around its work: settings, a work area, inputs, the result."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark import SparkFiles
from pyspark.sql import DataFrame, SparkSession

from amble import inputs
from amble.api import graphs
from amble.config import Settings
from amble.config.section import unknown_key
from amble.engine import Executor, Parquet
from amble.engine.conf import spark_conf
from amble.engine.resources import Resources
from amble.errors import InputError
from amble.graph import Graph
from amble.inputs import Snapshot
from amble.storage import Folder

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Call:
    """One call of a public function, in the caller's session."""

    executor: Executor
    settings: Settings

    def adopt(
        self, data: Any, kind: str, columns: Mapping[str, str] | None = None, **rules: bool
    ) -> Snapshot:
        return inputs.adopt(self.executor, data, kind, columns=columns, **rules)

    def graph(
        self, edges: Any, vertices: Any = None, columns: Mapping[str, str] | None = None
    ) -> tuple[Graph, Snapshot | None]:
        """The graph, and the vertex list that was given or that `edges` carries."""
        settings = self.settings
        snapshot = self.adopt(edges, "edges", columns, weighted=settings.graph.weighted)
        if "directed" in snapshot.notes and "directed" not in settings.graph.model_fields_set:
            declared = settings.graph.model_copy(update={"directed": snapshot.notes["directed"]})
            settings = settings.model_copy(update={"graph": declared})
        vertices = inputs.vertices_of(edges) if vertices is None else vertices
        listed = None if vertices is None else self.adopt(vertices, "vertices")
        return graphs.build_graph(self.executor, [snapshot], listed, settings)[0], listed

    def frame(self, table: Parquet) -> DataFrame:
        """A result. Its files outlive the call, unlike the rest of the work area."""
        root, names = self.executor.root, [name.rpartition("/")[2] for name in table.files]
        for old, new in zip(table.files, names, strict=True):
            root.move(old, root / "tables", new)
        return replace(table, files=tuple(f"tables/{name}" for name in names)).frame(self.executor)


@contextlib.contextmanager
def call(
    data: Any, sections: Sequence[str], options: Mapping[str, Any], work_dir: Place | None
) -> Iterator[Call]:
    """`options` are settings of `sections` by their short names, or whole sections by theirs."""
    settings = Settings.parse(_nested(options, sections))
    spark = _session_of(data)
    conf = spark_conf(spark)
    if work_dir is None and not Resources.is_local(conf):
        raise InputError("on a cluster, give work_dir=: storage that every executor can reach")
    # Spark deletes its own folder when the session stops.
    root = Folder.at(work_dir or SparkFiles.getRootDirectory(), conf).fresh("amble")
    executor = Executor(root, spark=spark, resources=Resources.of(conf, settings.memory))
    try:
        yield Call(executor, settings)
    finally:
        (root / executor.area).remove()
        (root / executor.scratch).remove()


def _session_of(data: Any) -> SparkSession:
    for frame in (data, getattr(data, "edges", data)):
        if type(frame).__module__.startswith("pyspark.sql"):
            return frame.sparkSession
    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def _nested(options: Mapping[str, Any], sections: Sequence[str]) -> dict[str, Any]:
    homes = {
        key: section
        for section in reversed(sections)
        for key in type(getattr(Settings(), section)).model_fields
    }
    nested: dict[str, Any] = {}
    for key, value in options.items():
        if key in Settings.model_fields and isinstance(value, Mapping):
            nested.setdefault(key, {}).update(value)
        elif key in homes:
            nested.setdefault(homes[key], {})[key] = value
        elif key in Settings.model_fields:
            nested[key] = value
        else:
            raise InputError(unknown_key(key, [*homes, *Settings.model_fields]))
    return nested
