"""The Spark properties that amble sets: for its own jobs, and where it has the JVM started."""

from importlib.metadata import version

from amble.config.graph import GraphSettings
from amble.config.spark import SparkSettings

QUIET = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    # Else tasks ask the driver, by a message, for each name that generated code looks up.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # Over TCP, every task waits 40 ms for a delayed acknowledgement. Spark knows this from 4.1.
    "spark.python.unix.domain.socket.enabled": "true",
    # The shuffle never leaves this machine, and a task writes one file and not one for each part.
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.shuffle.sort.bypassMergeThreshold": "0",
    "spark.shuffle.file.buffer": "1m",
}
# For a JVM that only passes bytes on. Its optimising compiler would cost more than it saves, and a
# small young generation is used again before the system has to find fresh pages.
LIGHT_JVM = {
    "spark.driver.defaultJavaOptions": "-XX:+NeverActAsServerClassMachine -Xmn128m "
    "-XX:MetaspaceSize=256m -XX:ReservedCodeCacheSize=128m"
}
# For a Python that is known to have amble, on Linux, where it is safe to fork after its imports.
WARM_WORKERS = {"spark.python.daemon.module": "amble.engine.spark.daemon"}
# For the jobs of amble's own tasks, in any session. Their plans leave nothing to adapt or compile,
# and their rows are large.
FOR_TASKS = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "8",
    "spark.sql.classic.shuffleDependency.fileCleanup.enabled": "true",
}
# The keys of `spark.conf` that Airflow kept off the command line, for the job to set.
WITHHELD = "spark.amble.withheld"


def package() -> str:
    """The Maven coordinates of the GraphFrames jar for the installed pyspark."""
    import pyspark

    if pyspark.__version__.startswith("3."):
        # Not every release has a jar for Spark 3. The filters' calls are the same in later ones.
        return "io.graphframes:graphframes-spark3_2.12:0.11.0"
    return f"io.graphframes:graphframes-spark4_2.13:{version('graphframes-py')}"


def uses_graphframes(graph: GraphSettings) -> bool:
    return bool(graph.min_core or graph.largest_component)


def jars(graph: GraphSettings, spark: SparkSettings) -> dict[str, str]:
    """The properties that bring GraphFrames, for a pipeline that needs it."""
    if not uses_graphframes(graph):
        return {}
    if spark.graphframes_jar:
        return {"spark.jars": spark.graphframes_jar}
    return {"spark.jars.packages": package()}
