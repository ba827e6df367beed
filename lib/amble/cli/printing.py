"""Rows for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

_LISTED = 3


def print_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    """Aligned columns under their names."""
    if not rows:
        return
    lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join([*map(_cell, value[:_LISTED]), *['...'] * (len(value) > _LISTED)])}]"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = "null" if value is None else str(value)
    return text if text.isprintable() else repr(text)  # An id must not steer the terminal.
