"""What every public function does around its work: settings, a work area, inputs, the result."""

import atexit
import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from amble import inputs
from amble.api import graphs
from amble.config import Settings
from amble.config.section import unknown_key
from amble.engine import Engine, Executor, Parquet
from amble.engine.choice import require_java
from amble.engine.session import callers_session, is_connect, is_submitted
from amble.errors import InputError
from amble.graph import Graph
from amble.inputs import Snapshot
from amble.inputs.objects import is_graphframe, is_spark_frame
from amble.storage import Folder

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Call:
    """One call of a public function, in the caller's session."""

    executor: Executor
    settings: Settings
    spark: "SparkSession"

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

    def frame(self, table: Parquet) -> "DataFrame":
        """A result. Its files outlive the call, unlike the rest of the work area."""
        root, names = self.executor.root, [name.rpartition("/")[2] for name in table.files]
        for old, new in zip(table.files, names, strict=True):
            root.move(old, root / "tables", new)
        return self.spark.read.parquet(*((root / "tables" / name).pattern for name in names))


@contextlib.contextmanager
def call(
    data: Any, sections: Sequence[str], options: Mapping[str, Any], work_dir: Place | None
) -> Iterator[Call]:
    """`options` are settings of `sections` by their short names, or whole sections by theirs."""
    settings = Settings.parse(_nested(options, sections))
    spark, needs = (
        _session_of(data),
        ["a Spark DataFrame"] if is_spark_frame(data) or is_graphframe(data) else [],
    )
    engine = Engine(settings, needs, spark)
    if work_dir is None and not engine.is_on_this_machine:
        raise InputError("on a cluster, give work_dir=: storage that every executor can reach")
    root = Folder.at(work_dir or _temporary_folder(spark), engine.conf).fresh("amble")
    executor = engine.executor(root)
    try:
        yield Call(executor, settings, spark)
    finally:
        (root / executor.area).remove()
        (root / executor.scratch).remove()


def _session_of(data: Any) -> "SparkSession":
    """The session of the result. One that is started here stays, as the result needs it."""
    if is_spark_frame(frame := data.edges if is_graphframe(data) else data):
        return frame.sparkSession
    if active := callers_session():
        return active
    if not (is_submitted() or "SPARK_REMOTE" in os.environ):
        require_java("a result as a DataFrame")
    from pyspark.sql import SparkSession

    return SparkSession.builder.getOrCreate()


def _temporary_folder(spark: "SparkSession") -> str:
    """A folder that goes when the session stops or, for Spark Connect, when this process ends."""
    if is_connect(spark):
        folder = tempfile.mkdtemp(prefix="amble-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder
    from pyspark import SparkFiles

    return SparkFiles.getRootDirectory()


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
