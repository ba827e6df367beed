"""From the `publish` settings, or the names that a manifest holds, to sinks."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from amble.config.publish import PublishSettings
from amble.output.sink import Sink
from amble.storage import Folder

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def sink_names(settings: PublishSettings) -> list[str]:
    chosen = settings.model_dump(include={"delta", "catalog"}, exclude_none=True)
    return [f"{kind}={place}" for kind, place in chosen.items()]


def open_sinks(
    output: Folder,
    names: Iterable[str],
    spark_conf: Mapping[str, Any],
    spark: Callable[[], "SparkSession"],
) -> list[Sink]:
    """The sinks that copy `output`. `spark` is called only for a catalog."""
    sinks: list[Sink] = []
    for kind, _, place in (name.partition("=") for name in names):
        if kind == "delta":
            from amble.output.delta import DeltaSink

            sinks.append(DeltaSink(Folder.at(place, spark_conf), str(output)))
        else:
            from amble.output.catalog import CatalogSink  # It imports pyspark.

            sinks.append(CatalogSink(spark(), place, str(output)))
    return list({sink.name: sink for sink in sinks}.values())
