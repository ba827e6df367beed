"""What a DAG run asks of a pipeline."""

import contextlib
import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException
from airflow.sdk.log import mask_secret

from amble.config import Config, load
from amble.config.spark import as_text
from amble.errors import InputError
from amble.redaction import redact, redact_values
from amble_airflow.dates import run_date

# The Assets stand for the file's own output, and Spark's settings can start any program.
_FIXED = ("output", "work", "spark", "airflow")


@dataclass(frozen=True)
class Request:
    file: Path
    config: Config
    date: datetime.date
    overrides: list[str]
    force: bool

    @classmethod
    def of(cls, file: Path, context: Context) -> Self:
        """Read the file as it is now, and have Airflow hide its secrets from here on."""
        params = context["params"]
        overrides = [str(override) for override in params.get("set") or []]
        plain, config = load(file), load(file, overrides)
        for section in _FIXED:
            if getattr(config, section) != getattr(plain, section):
                raise InputError(f"a run cannot change `{section}`; edit {file.name}")
        _mask(config.model_dump(mode="json"))
        return cls(file, config, run_date(context), overrides, bool(params.get("force")))

    def spark_properties(self, job: str = "") -> dict[str, str]:
        """`spark.conf`, over it the profile, and over that the job's own resources."""
        settings = self.config.airflow
        profile = read_profile(self.file.parent / settings.profile) if settings.profile else {}
        _mask(profile)
        return as_text({**self.config.spark.conf, **profile, **settings.resources.get(job, {})})


@contextlib.contextmanager
def final_if_mistaken() -> Iterator[None]:
    """No retry cures bad settings or input."""
    try:
        yield
    except InputError as error:
        raise AirflowFailException(redact(str(error))) from None


def read_profile(path: Path) -> dict[str, str]:
    """A file like `spark-defaults.conf`, with one property on a line."""
    try:
        text = path.read_text()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return dict(re.findall(r"^[ \t]*([^\s#!=]+)[ \t]*=?[ \t]*(.*?)[ \t]*$", text, re.MULTILINE))


def is_secret(value: str, key: str) -> bool:
    return redact_values(value, key) != value


def _mask(value: Any, key: str = "") -> None:
    if isinstance(value, dict):
        for name, item in value.items():
            _mask(item, name)
    elif isinstance(value, list):
        for item in value:
            _mask(item, key)
    elif isinstance(value, str) and is_secret(value, key):
        mask_secret(value)
