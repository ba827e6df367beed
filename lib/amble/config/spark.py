"""The Spark session that the `amble` command starts."""

from pydantic import Field

from amble.config.section import Section


class SparkSettings(Section):
    """Spark's own settings. What spark-submit has set always wins."""

    master: str = Field("local[*]", description="Used only when spark-submit has set none.")
    conf: dict[str, str | bool] = Field({}, description="Spark properties, by their full names.")
    graphframes_jar: str | None = Field(
        None, description="A local GraphFrames jar, in place of the download from Maven Central."
    )
