"""Where else the tables go, and how long replaced files stay."""

from pydantic import Field, field_validator

from amble.config.section import Section
from amble.redaction import redact_values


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

    @field_validator("delta")
    @classmethod
    def _holds_no_credentials(cls, place: str | None) -> str | None:
        """Manifests store it whole, so that a rollback can find the tables."""
        if redact_values({"delta": place})["delta"] != place:
            raise ValueError("give credentials through the environment, not in the URL")
        return place
