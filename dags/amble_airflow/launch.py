"""Where a job runs, and with which Spark properties."""

import json
import os
import re
import sys
from typing import NamedTuple, Self

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from amble.errors import InputError
from amble.redaction import is_harmless
from amble_airflow.request import Request

CONNECTION = "amble_pipeline"
# What spark-submit reads before the job runs, unless its name marks it as a secret.
_FOR_SPARK_SUBMIT = re.compile(
    r"(?!.*(password|token|secret(?!KeyRef|s\.)|\.key$))spark\.(driver|yarn|kubernetes|kerberos"
    r"|jars|files|archives|submit|hadoop\.(yarn|dfs|fs\.defaultFS))(\..+)?",
    re.IGNORECASE,
)


class Launch(NamedTuple):
    connection: str
    deploy_mode: str
    properties: dict[str, str]

    @classmethod
    def of(cls, request: Request, job: str) -> Self:
        """The properties go as `--conf`: a properties file would hide `spark-defaults.conf`."""
        from amble.engine.properties import LOCAL, QUIET, WITHHELD, jars

        config, given = request.config, request.spark_properties(job)
        master = given.pop("spark.master", config.spark.master)
        mode = given.pop("spark.submit.deployMode", "client")
        if name := config.airflow.connection:
            master, mode = _from_connection(name, mode)
        else:  # The provider takes a master only from a connection.
            made = {"conn_type": "spark", "host": master}
            os.environ[f"AIRFLOW_CONN_{CONNECTION.upper()}"] = json.dumps(made)
        if mode == "cluster" and master != "yarn" and not master.startswith("k8s:"):
            raise InputError("Spark runs Python in cluster mode only on YARN and Kubernetes")

        properties = {"spark.log.level": "WARN"}
        if mode == "client":
            properties["spark.pyspark.driver.python"] = sys.executable
        if master.startswith("local"):
            properties |= QUIET | LOCAL
            properties["spark.pyspark.python"] = sys.executable
        launch = cls(name or CONNECTION, mode, properties)
        # The job reads `spark.conf` itself, so what may be secret stays off the command line.
        for key, value in given.items():
            shown = is_harmless(key, value) or _FOR_SPARK_SUBMIT.fullmatch(key)
            if shown or value != config.spark.conf.get(key):
                properties[key] = value
            else:
                launch.append(WITHHELD, key)
        for key, jar in jars(config.graph, config.spark).items():
            launch.append(key, jar)
        return launch

    def append(self, key: str, item: str) -> None:
        """Add to a property that is a list."""
        self.properties[key] = ",".join(filter(None, [self.properties.get(key), item]))


def _from_connection(name: str, mode: str) -> tuple[str, str]:
    """Its host and deploy mode. Left to itself, the provider takes a missing one for YARN."""
    try:
        connection = BaseHook.get_connection(name)
    except AirflowNotFoundException:
        raise InputError(f"airflow.connection: Airflow has no connection '{name}'") from None
    host = connection.host or ""
    master = host if connection.conn_type == "spark" else f"{connection.conn_type}://{host}"
    return master, connection.extra_dejson.get("deploy-mode") or mode
