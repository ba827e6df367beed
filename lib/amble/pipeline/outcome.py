"""What a stage leaves behind."""

from dataclasses import dataclass, field
from typing import Any

from amble.engine import Parquet
from amble.engine.plan import Plan


@dataclass(frozen=True)
class Outcome:
    """`product` is for later stages, `tables` for publishing, and `facts` for the manifest.

    `metrics` become rows of the table of that name. `files` are kept with the date but outside
    the tables, by name, from their places in the work area. Later stages are redone whenever this
    one is, unless it gives the same `digest` again.
    """

    product: Any = None
    tables: dict[str, Parquet] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    plan: Plan | None = None
    digest: str | None = None
