"""From keyword arguments to the sections of a pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from amble.config import Settings
from amble.config.section import Section, unknown_key
from amble.errors import InputError

SHARED = ("seed", "engine", "plan", "shards", "memory")
"""The settings that belong to no section."""


def nested(options: Mapping[str, Any], sections: Sequence[str]) -> dict[str, Any]:
    """`options` are settings of `sections` by their short names, or whole sections by theirs.

    A short name that two sections have goes to the first. Any other keyword is refused.
    """
    homes = {key: section for section in reversed(sections) for key in keys_of(section)}
    found: dict[str, Any] = {}
    for key, value in options.items():
        if key in sections and isinstance(value, Mapping | Section):
            given = value.model_dump(exclude_unset=True) if isinstance(value, Section) else value
            found.setdefault(key, {}).update(given)
        elif key in homes:
            found.setdefault(homes[key], {})[key] = value
        elif key in SHARED:
            found[key] = value
        elif key in Settings.model_fields:
            raise InputError(f"the settings of '{key}' have no effect here")
        else:
            raise InputError(unknown_key(key, [*homes, *SHARED]))
    return found


def flattened(settings: Mapping[str, Any], sections: Sequence[str]) -> dict[str, Any]:
    """The inverse of `nested`: every setting of `sections` by its short name."""
    shared = {key: settings[key] for key in SHARED if key in settings}
    return shared | {key: v for name in sections for key, v in settings.get(name, {}).items()}


def keys_of(section: str) -> list[str]:
    return list(type(Settings.model_fields[section].default).model_fields)
