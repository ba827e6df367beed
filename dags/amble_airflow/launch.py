"""Where a job runs, and with which Spark properties."""

import json
import os
import sys
from typing import NamedTuple, Self

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from amble.errors import InputError
from amble_airflow.request import Request, is_secret

CONNECTION = "amble_pipeline"


class Launch(NamedTuple):
    connection: str
    deploy_mode: str
    properties: dict[str, str]

    @classmethod
    def of(cls, request: Request, job: str) -> Self:
        """The properties go as `--conf`: a properties file would hide `spark-defaults.conf`."""
        from amble.pipeline.properties import QUIET, jars, local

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
            properties |= QUIET | local(small=True)
            properties["spark.pyspark.python"] = sys.executable
        # The job reads `spark.conf` itself, so its secrets can stay off the command line.
        properties |= {
            key: value
            for key, value in given.items()
            if not (value == config.spark.conf.get(key) and is_secret(value, key))
        }
        launch = cls(name or CONNECTION, mode, properties)
        for key, jar in jars(config).items():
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
