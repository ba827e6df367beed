"""The autoencoder of `embedding.method: sdne`."""

from pydantic import Field, PositiveInt

from amble.config.section import Section


class SdneSettings(Section):
    """SDNE's network and loss."""

    hidden: list[PositiveInt] = Field(
        [256], description="The widths of the layers between a vertex's row and its vector."
    )
    epochs: int = Field(50, ge=1, le=100_000, description="Passes over the vertices.")
    alpha: float = Field(2, ge=0, description="α: how hard an edge pulls its ends together.")
    beta: float = Field(10, ge=1, description="β: the factor on the error at an edge.")
    nu: float = Field(1e-4, ge=0, description="ν: the factor on the squared weights.")
    learning_rate: float = Field(0.003, gt=0, le=1, description="Adam's largest step size.")
