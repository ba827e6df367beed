"""Where the input comes from."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from amble.config.section import Section


class Source(Section):
    """One input: a path alone, or these keys."""

    path: str | None = Field(None, description="A file, folder or glob. `{date}` is the run's.")
    table: str | None = Field(None, description="A table in Spark's catalog.")
    sql: str | None = Field(None, description="A query. `{date}` is the run's.")
    format: str | None = Field(None, description="The format; by default, from the file names.")
    columns: dict[str, str] = Field({}, description="The input's name for each of amble's columns.")
    header: bool | None = Field(None, description="Whether a text file's first row holds names.")
    days: int = Field(1, ge=1, le=3660, description="Dated partitions to read, ending at the run's.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.table, self.sql)) != 1:
            raise ValueError("give exactly one of path, table and sql")
        return self


class EdgeSource(Source):
    """One table of edges."""

    src_type: str | None = Field(None, description="The kind of vertex at the edges' start.")
    dst_type: str | None = Field(None, description="The kind of vertex at the edges' end.")
    weight: float = Field(1, gt=0, description="A factor on this table's weights.")


class Inputs(Section):
    """The tables that a run reads."""

    edges: list[EdgeSource] = Field([], description="One table of edges, or a list of them.")
    vertices: Source | None = Field(None, description="Vertices, with or without edges.")
    seeds: Source | None = Field(None, description="Known labels; asks for `labels`.")
    interactions: Source | None = Field(
        None, description="Who saw which item; asks for `recommendations`."
    )
    users: Source | None = Field(None, description="Users who get a list even with no history.")
    items: Source | None = Field(None, description="The items that may be recommended.")
    exclude: Source | None = Field(None, description="Pairs that are never recommended.")
    test: Source | None = Field(None, description="Held-out interactions to score against.")
    labels: Source | None = Field(None, description="True labels, to score and colour vectors.")
    bad_rows: Literal["stop", "skip"] = Field(
        "stop", description="Stop at a bad row, or skip it and publish it in `rejects`."
    )
    max_bad_share: float = Field(0.01, ge=0, le=1, description="The most rows that `skip` skips.")

    @field_validator("edges", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]
