"""Where else the tables go, and how long replaced files stay."""

from pydantic import Field

from amble.config.section import Section


class PublishSettings(Section):
    """Copies of the tables in a lakehouse, and the life of replaced files."""

    delta: str | None = Field(
        None,
        min_length=1,
        description="Also commit each table to a Delta table of its name in this folder. It needs "
        "the extra `amble[delta]`.",
    )
    catalog: str | None = Field(
        None,
        min_length=1,
        description="Also commit each table to this namespace of Spark's catalog, such as "
        "`ml.social`.",
    )
    grace_hours: float = Field(
        12,
        ge=0,
        le=24 * 366,
        description="How long a date's files stay readable after they are replaced, withdrawn or "
        "expired.",
    )
