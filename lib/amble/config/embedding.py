"""How vertices become vectors."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import Field

from amble.config.sdne import SdneSettings
from amble.config.section import Section


class Declaration(NamedTuple):
    """A method's module in `amble.embedding`, and what it learns from besides the edges.

    Settings are checked from this, with no method imported, as a DAG has to parse quickly.
    """

    module: str
    walks: bool = False
    biased: bool = False
    """Whether its walks take `walks.p` and `walks.q`."""
    features: bool = False
    revision: int = 1
    """It rises when the method comes to give other vectors, so that stored spaces are carried."""


DECLARATIONS = {
    "diffusion": Declaration("diffusion.fitting", features=True, revision=3),
    "walk-diffusion": Declaration(
        "diffusion.with_walks", walks=True, biased=True, features=True, revision=3
    ),
    "deepwalk": Declaration("skipgram", walks=True),
    "node2vec": Declaration("skipgram", walks=True, biased=True),
    "dp-walker": Declaration("skipgram.dp_walker", walks=True),
    "prone": Declaration("factorisation.prone"),
    "svd": Declaration("factorisation.svd"),
    "laplacian": Declaration("spectral.laplacian"),
    "dp-spectral": Declaration("spectral.dp_spectral"),
    "sdne": Declaration("sdne.fitting"),
}
METHODS = ("auto", *sorted(DECLARATIONS))
BIASED_METHODS = ("auto", *(name for name, method in DECLARATIONS.items() if method.biased))
_SKIPGRAM_SETTINGS = {"window", "epochs", "trainer"}
if TYPE_CHECKING:
    from amble.config.pipeline import Settings

    MethodName = str
else:
    MethodName = Literal[METHODS]


def chosen_method(settings: "Settings") -> str:
    """The method that runs. `auto` takes no walks unless the user says how to take them."""
    if settings.embedding.method != "auto":
        return settings.embedding.method
    is_shaped = settings.walks.model_fields_set - {"publish"}
    is_trained = settings.embedding.model_fields_set & _SKIPGRAM_SETTINGS
    return "walk-diffusion" if is_shaped or is_trained else "diffusion"


def learns_from_walks(settings: "Settings") -> bool:
    return DECLARATIONS[chosen_method(settings)].walks


def learns_from_features(settings: "Settings") -> bool:
    return DECLARATIONS[chosen_method(settings)].features


class InferSettings(Section):
    """Vectors and labels for new vertices from published ones, in place of training."""

    source: str = Field(description="The output folder that holds the trained tables.")


class EmbeddingSettings(Section):
    """The embedding method and its training."""

    method: MethodName = Field(
        default="auto",
        description="How the vectors are made. `auto` is `diffusion`, or `walk-diffusion` if you "
        "give a setting of walks or of skip-gram.",
    )
    dimensions: int = Field(
        default=128, ge=1, le=4096, description="The number of values in a vector."
    )
    window: int = Field(
        default=10,
        ge=1,
        le=100,
        description="Skip-gram: how many steps to either side of a vertex are its context.",
    )
    epochs: int = Field(default=1, ge=1, le=10_000, description="Skip-gram: passes over the walks.")
    trainer: Literal["native", "gensim"] = Field(
        default="native", description="Skip-gram: amble's own trainer, or gensim's."
    )
    buckets: Literal[1, 2, 4, 8, 16, 32, 64, 128, 256] | None = Field(
        default=None,
        description="Native skip-gram: the most workers that train at once. By default it "
        "follows the number of vertices.",
    )
    degree_penalty: float = Field(
        default=1,
        ge=0,
        le=16,
        description="`dp-walker` and `dp-spectral`: how strongly hubs are penalised, the "
        "paper's β.",
    )
    warm_start: bool = Field(
        default=True, description="Skip-gram and diffusion: start from what the parent date left."
    )
    remember_dates: int = Field(
        default=30,
        ge=0,
        le=3660,
        description="For how many dates an absent vertex's place is kept.",
    )
    new_space: bool = Field(
        default=False, description="Ignore the parent date, and start a new `space` of vectors."
    )
    sdne: SdneSettings = SdneSettings()
