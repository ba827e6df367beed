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

from amble.config import Config, Settings, load
from amble.config.spark import as_text
from amble.errors import InputError
from amble.redaction import redact, remember_secrets
from amble_airflow.dates import run_date

# All that a triggered run may change: how results are made and checked, and how the rows of an
# input are read. It cannot delete, start a program, or choose where data comes from or goes.
_CHANGEABLE = re.compile(
    rf"({'|'.join(Settings.model_fields)}|checks|input\.(bad_rows|max_bad_share)"
    r"|input\.\w+(\.\d+)?\.(columns|header|title_rows|days|separator|decimal|date_format|multiline"
    r"|missing|weight))(\..+)?"
)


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
        _mask(config.model_dump(mode="json"))
        for key in _differences(plain.model_dump(), config.model_dump()):
            if not _CHANGEABLE.fullmatch(key):
                raise InputError(f"a run cannot change `{key}`; edit {file.name}")
        return cls(file, config, run_date(context), overrides, bool(params.get("force")))

    def spark_properties(self, job: str = "") -> dict[str, str]:
        """`spark.conf`, over it the profile, and over that the job's own resources."""
        settings = self.config.airflow
        profile = read_profile(self.file.parent / settings.profile) if settings.profile else {}
        _mask({"conf": profile, "shown": self.config.model_dump(mode="json")})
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


def _mask(settings: dict[str, Any]) -> None:
    for secret in remember_secrets(settings):
        mask_secret(secret)


def _differences(old: Any, new: Any, place: tuple[str, ...] = ()) -> Iterator[str]:
    """The dotted keys at which two trees of settings differ."""
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*place, str(key)))
    elif old != new:
        yield ".".join(place)
