"""What every section of the settings shares: strictness, and errors in plain words."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from amble.errors import InputError


class Section(BaseModel):
    """Frozen settings that refuse an unknown key and suggest a near one."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if values is None:  # YAML's reading of a section with nothing under it
            return {}
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_key(str(key), cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Validate `values`, or raise an `InputError` with a line for each mistake."""
        with explained():
            return cls.model_validate(values)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn pydantic's error into an `InputError`."""
    try:
        yield
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from None


def unknown_key(key: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(key, list(known), 1, cutoff=0.7)
    return f"unknown key '{key}'" + "".join(f"; did you mean '{name}'?" for name in nearest)


def _explain(error: Mapping[str, Any]) -> str:
    place = ".".join(map(str, error["loc"])) or "settings"
    return f"{place}: {error['msg'].removeprefix('Value error, ')}"
