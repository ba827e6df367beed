"""The Spark properties that amble sets where it starts the JVM, or has Airflow start it."""

from amble.config import Config
from amble.graph.frames import package

QUIET = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}


def local(small: bool) -> dict[str, str]:
    """The properties of a JVM that serves one local run, and spends most of it loading classes."""
    # Spark's jars are trusted with everything already, so verifying them again guards nothing.
    flags = "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:MetaspaceSize=256m"
    if small:  # On a small input, the optimising compiler never pays off.
        flags += " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": flags,
        # Else tasks ask the driver, by a message, for each name that generated code looks up.
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
    }


def jars(config: Config) -> dict[str, str]:
    """The properties that bring GraphFrames, for a pipeline that needs it."""
    if not (config.graph.min_core or config.graph.largest_component):
        return {}
    if config.spark.graphframes_jar:
        return {"spark.jars": config.spark.graphframes_jar}
    return {"spark.jars.packages": package()}
