"""From the `publish` settings, or the names that a manifest holds, to sinks."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from amble.config.publish import PublishSettings
from amble.errors import InputError
from amble.output.sink import Sink
from amble.storage import Folder

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def sink_names(settings: PublishSettings) -> list[str]:
    chosen = settings.model_dump(include={"delta", "catalog"}, exclude_none=True)
    return [f"{kind}={place}" for kind, place in chosen.items()]


def open_sinks(
    output: Folder,
    tables: Collection[str],
    names: Iterable[str],
    spark_conf: Mapping[str, Any],
    spark: Callable[[], "SparkSession"],
) -> list[Sink]:
    """The sinks that copy the `tables` of `output`. `spark` is called only for a catalog."""
    sinks: list[Sink] = []
    for kind, _, place in (name.partition("=") for name in names):
        if kind == "delta":
            from amble.output.delta import DeltaSink

            root = Folder.at(place, spark_conf)
            _refuse_overlap(root, output, tables)
            sinks.append(DeltaSink(root, _canonical(output)))
        else:
            from amble.output.catalog import CatalogSink  # It imports pyspark.

            sinks.append(CatalogSink(spark(), place, _canonical(output)))
    return list({sink.name: sink for sink in sinks}.values())


def _canonical(folder: Folder) -> str:
    """One name for a folder, whatever symbolic link or S3 scheme leads to it."""
    if folder.is_local:
        return os.path.realpath(folder.path)
    return f"s3://{folder.path}" if folder.s3 else folder.uri


def _refuse_overlap(delta: Folder, output: Folder, tables: Collection[str]) -> None:
    """Delta and amble each delete files that they do not know, so they share no folder."""
    theirs = [f"{_canonical(delta / table)}/" for table in tables]
    for name in (*tables, "_amble"):
        ours = f"{_canonical(output / name)}/"
        if any(ours.startswith(table) or table.startswith(ours) for table in theirs):
            raise InputError(
                f"publish.delta would mix its tables with {output / name}; give it a folder of "
                f"its own, such as {output / 'delta'}"
            )
