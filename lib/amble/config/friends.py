"""How vertices are matched with one another."""

from pydantic import Field

from amble.config.section import Section


class NeighborSettings(Section):
    """The nearest vectors."""

    k: int = Field(10, ge=1, le=1000, description="Neighbours per vertex.")


class ClusterSettings(Section):
    """DBSCAN over the nearest vectors."""

    eps: float | None = Field(None, gt=0, le=2, description="The cosine distance of a neighbourhood.")


class FriendSettings(Section):
    """Recommendations of friends."""

    k: int = Field(10, ge=1, le=1000, description="Friends per vertex.")
