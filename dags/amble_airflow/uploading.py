"""Send the settings to a driver on the cluster, and leave no secret there."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from amble.redaction import redact_values
from amble_airflow.launch import Launch
from amble_airflow.request import Request

log = logging.getLogger(__name__)
_UPLOAD_PATH = "spark.kubernetes.file.upload.path"


@contextlib.contextmanager
def uploaded_settings(request: Request, launch: Launch, attempt: str) -> Iterator[str]:
    """Add a copy with the overrides made and paths in full to `launch`, and yield its name."""
    from amble.config import sealing

    settings = request.config.model_dump(mode="json", exclude_unset=True)
    with (
        tempfile.TemporaryDirectory(prefix="amble-") as folder,
        _own_uploads(request, launch, attempt),
    ):
        copy = Path(folder, f"pipeline-{attempt}.yaml")
        if redact_values(settings) == settings:
            copy.write_text(yaml.safe_dump(settings, sort_keys=False))
        else:
            copy = copy.with_suffix(sealing.SUFFIX)
            key = sealing.seal(settings, copy)
            for environment in ("spark.yarn.appMasterEnv", "spark.kubernetes.driverEnv"):
                launch.properties[f"{environment}.{sealing.KEY_VARIABLE}"] = key
        launch.append("spark.files", copy.as_uri())
        yield copy.name


@contextlib.contextmanager
def _own_uploads(request: Request, launch: Launch, attempt: str) -> Iterator[None]:
    """Spark deletes what it uploads for YARN, but not for Kubernetes."""
    from amble.storage import Folder

    if _UPLOAD_PATH not in launch.properties:
        yield
        return
    path = f"{launch.properties[_UPLOAD_PATH].rstrip('/')}/amble-{attempt}"
    launch.properties[_UPLOAD_PATH] = path
    try:
        yield
    finally:
        try:
            Folder.at(path, request.spark_properties()).remove()
        except (OSError, ValueError) as error:  # The job's result stands, and the file is sealed.
            log.warning("Could not delete the uploads in %s: %s", path, error)
