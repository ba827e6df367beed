"""What a run measures."""

from typing import Literal

from pydantic import Field

from amble.config.embedding import MethodName
from amble.config.section import Section

Task = Literal["classification", "links", "reconstruction"]


class EvaluateSettings(Section):
    """Scores for the vectors, published in `metrics`."""

    tasks: list[Task] | None = Field(
        None,
        min_length=1,
        description="By default `reconstruction`, and `classification` if there are labels. "
        "`links` trains every method again, on the edges that are not hidden.",
    )
    methods: list[MethodName] = Field([], description="Other methods to train and score alongside.")
    sample: int = Field(
        20_000, ge=100, description="About the most vertices, or hidden edges, that a task scores."
    )
    train_share: float = Field(
        0.5, gt=0, lt=1, description="Classification: the share of the labels to learn from."
    )
    splits: int = Field(3, ge=1, le=100, description="Classification: random splits to average.")
    hidden_share: float = Field(0.2, gt=0, lt=1, description="Links: the share of edges to hide.")
