"""How vertices become vectors."""

from typing import Literal

from pydantic import Field

from amble.config.sdne import SdneSettings
from amble.config.section import Section

Method = Literal[
    "deepwalk", "node2vec", "dp-walker", "laplacian", "dp-spectral", "svd", "prone", "sdne", "auto"
]
WALKING_METHODS = ("deepwalk", "node2vec", "dp-walker", "auto")


class InferSettings(Section):
    """Vectors for new vertices from a published table, in place of training."""

    source: str = Field(description="The output folder that holds the trained vectors.")


class EmbeddingSettings(Section):
    """The embedding method and its training."""

    method: Method = Field("auto", description="How the vectors are made.")
    dimensions: int = Field(128, ge=1, le=4096, description="The length of a vector.")
    window: int = Field(10, ge=1, le=100, description="Skip-gram: the reach to either side.")
    epochs: int = Field(1, ge=1, le=10_000, description="Skip-gram: passes over the walks.")
    trainer: Literal["native", "gensim"] = Field("native", description="Who trains the skip-gram.")
    buckets: Literal[1, 2, 4, 8, 16, 32, 64, 128, 256] | None = Field(
        None,
        description="Native skip-gram: the most workers that train at once. By default it "
        "follows the number of vertices.",
    )
    degree_penalty: float = Field(1, ge=0, le=16, description="β of `dp-walker` and `dp-spectral`.")
    warm_start: bool = Field(True, description="Skip-gram: start from the parent date's model.")
    new_space: bool = Field(
        False, description="Ignore the parent date, and start a new `space` of vectors."
    )
    sdne: SdneSettings = SdneSettings()
