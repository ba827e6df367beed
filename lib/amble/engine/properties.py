"""The Spark properties that amble sets where it starts the JVM, or has Airflow start it."""

from importlib.metadata import version

import pyspark

from amble.config import Config

QUIET = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    # Else tasks ask the driver, by a message, for each name that generated code looks up.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
# The keys of `spark.conf` that Airflow kept off the command line, for the job to set.
WITHHELD = "spark.amble.withheld"


def package() -> str:
    """The Maven coordinates of the jar that matches pyspark and graphframes-py."""
    build = "spark3_2.12" if pyspark.__version__.startswith("3.") else "spark4_2.13"
    return f"io.graphframes:graphframes-{build}:{version('graphframes-py')}"


def jars(config: Config) -> dict[str, str]:
    """The properties that bring GraphFrames, for a pipeline that needs it."""
    if not (config.graph.min_core or config.graph.largest_component):
        return {}
    if config.spark.graphframes_jar:
        return {"spark.jars": config.spark.graphframes_jar}
    return {"spark.jars.packages": package()}
