"""How items are recommended."""

import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from amble.config.section import Section


class RecommendSettings(Section):
    """Recommendations of items."""

    k: int = Field(default=20, ge=1, le=1000, description="Items per user.")
    graph: Literal["bipartite", "coview"] = Field(
        default="bipartite",
        description="Spread labels through the users, or over the co-view graph.",
    )
    min_rating: float | None = Field(
        default=None,
        description="A lower rating only marks its item as seen, and cancels earlier ones.",
    )
    half_life_days: float | None = Field(
        default=None, gt=0, description="The age at which an interaction weighs half."
    )
    related: int | None = Field(
        default=None, ge=1, le=1000, description="Publish `related`, with this many rows per item."
    )
    min_count: int = Field(default=1, ge=1, description="The users that a co-view needs.")
    session_minutes: float | None = Field(
        default=None, ge=0, description="The most time between the two interactions of a co-view."
    )
    popularity_penalty: float | None = Field(
        default=None,
        ge=-1,
        le=1,
        description="Divide a score by this power of the item's popularity. By default, tuned.",
    )
    focus: float | None = Field(
        default=None,
        ge=1,
        le=3,
        description="At 1, what a user's items give adds up; above, the strongest counts for more. "
        "By default, tuned.",
    )
    rarity: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="How much more a user's rare items say than popular ones. By default, tuned.",
    )
    validation_users: int = Field(
        default=3000,
        ge=0,
        description="About how many users tuning is scored on; 0 switches it off.",
    )
    labels: int = Field(
        default=200,
        ge=1,
        le=10_000,
        description="The labels that an item keeps, or `k` if that is more.",
    )
    max_neighbors: int = Field(
        default=5000,
        ge=2,
        description="A user or item with more passes labels through only this many.",
    )
    split: Literal["time", "random"] | None = Field(
        default=None,
        description="Score on interactions that are held out this way, then train on all.",
    )
    test_share: float = Field(
        default=0.2, gt=0, lt=1, description="The share that `split` holds out."
    )
    test_after: datetime.date | None = Field(
        default=None,
        description="`time`: the last day of training, in UTC, in place of `test_share`.",
    )

    @model_validator(mode="after")
    def _each_has_a_use(self) -> Self:
        if self.test_after and self.split != "time":
            raise ValueError("test_after needs split: time")
        shapes_coviews = self.min_count > 1 or self.session_minutes is not None
        if shapes_coviews and self.graph != "coview" and not self.related:
            raise ValueError("min_count and session_minutes need graph: coview, or related")
        return self
