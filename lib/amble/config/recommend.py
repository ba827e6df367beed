"""How items are recommended."""

from pydantic import Field

from amble.config.section import Section


class RecommendSettings(Section):
    """Recommendations of items."""

    k: int = Field(20, ge=1, le=1000, description="Items per user.")
