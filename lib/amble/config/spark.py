"""The Spark session that the `amble` command starts."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from amble.config.section import Section


class SparkSettings(Section):
    """Spark's own settings. What spark-submit has set always wins."""

    master: str = Field("local[*]", description="Used only when spark-submit has set none.")
    remote: str | None = Field(
        None, description="A Spark Connect server, as `sc://host:15002`, in place of a master."
    )
    conf: dict[str, str | bool] = Field({}, description="Spark properties, by their full names.")
    graphframes_jar: str | None = Field(
        None, description="A local GraphFrames jar, in place of the download from Maven Central."
    )

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if self.remote and not self.remote.startswith("sc://"):
            raise ValueError("remote must start with sc://")
        if self.remote and self.master != "local[*]":
            raise ValueError("give master or remote, not both")
        return self

    @property
    def properties(self) -> dict[str, str]:
        return as_text(self.conf)


def as_text(properties: Mapping[str, str | bool]) -> dict[str, str]:
    """Spark's properties, with booleans as it spells them."""
    return {
        key: str(value).lower() if isinstance(value, bool) else value
        for key, value in properties.items()
    }
