"""An anchor is the published date whose vectors a run builds on, to align or to infer its own."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from amble.config import Settings
from amble.config.embedding import DECLARATIONS, chosen_method
from amble.continuity.embedder import MODEL, OFFSETS, Embedding
from amble.continuity.stored import Earlier, StoredVectors, attached_vectors
from amble.engine import Executor, Parquet
from amble.facts import EmbedFacts, Source
from amble.graph import Graph, on_shards
from amble.output.layout import Manifest, Output, table_files
from amble.output.retention import ABSENT


@dataclass(frozen=True)
class Anchor:
    """A published date that has trained vectors."""

    output: Output
    manifest: Manifest

    @classmethod
    def first(cls, output: Output, dates: Iterable[str]) -> Self | None:
        """The first of `dates` that has trained vectors."""
        for manifest in output.complete(list(dates)):
            if manifest["tables"].get("embeddings", {}).get("stage") == "embed":
                return cls(output, manifest)
        return None

    @classmethod
    def of(cls, output: Output, date: str) -> Self | None:
        """The anchor whose space `date` has to join.

        That is the parent. But a rerun keeps its date's space, and a backfill joins the next date
        if it has no parent, or if that date's space had already begun. The parent stands in for
        either if it is in the same space.
        """
        dates = output.dates()
        parent = cls.first(output, (other for other in dates[::-1] if other < date))
        if not (rival := cls.first(output, [date])):
            rival = cls.first(output, (other for other in dates if other > date))
            if parent and not (rival and rival.follows_earlier_date):
                return parent
        return parent if parent and rival and parent.space == rival.space else rival

    @property
    def date(self) -> str:
        return self.manifest["date"]

    @property
    def run(self) -> str:
        """The run that made the vectors."""
        return self.manifest["stages"]["embed"]["run"]

    @cached_property
    def facts(self) -> EmbedFacts:
        return EmbedFacts(**self.manifest["stages"]["embed"]["facts"])

    @property
    def files(self) -> dict[str, str]:
        """What is stored beside the vectors, such as the model."""
        return self.manifest["stages"]["embed"]["files"]

    @property
    def space(self) -> str:
        return self.facts.space

    @property
    def follows_earlier_date(self) -> bool:
        """Whether it took over its space from a date before it."""
        return bool((base := self.facts.aligned_to) and base.date < self.date)

    @property
    def described(self) -> Source:
        """How a manifest refers to it."""
        return Source(date=self.date, run=self.run, space=self.space)

    def vectors(self, *more_files: str) -> StoredVectors:
        files = [*table_files(self.manifest, "embeddings"), *more_files]
        return StoredVectors(self.output.root, files, "embedding", self.facts.dimensions)

    def earlier(self, date: str, settings: Settings) -> Earlier:
        """The vectors, model and offsets of this anchor that a run of `date` may use."""
        vectors, is_parent = self.vectors(*self._named(ABSENT)), self.date < date
        if self.date > date:  # Its model would leak the future into that date.
            return Earlier(self.space, vectors, elapsed=None)
        root, warm_start = self.output.root, settings.embedding.warm_start
        model = offsets = None
        # A model that is no wider than the vectors is not skip-gram's.
        if warm_start and (width := self.facts.model_width) > vectors.width:
            model = StoredVectors(root, self._named(MODEL), "model", width)
        algorithm = (name := chosen_method(settings)), DECLARATIONS[name].revision
        theirs = self.algorithm, self.facts.history.get("revision", 1)
        if theirs != algorithm:  # Any stored offsets suit only the algorithm that they were for.
            offsets = StoredVectors(root, (), "model", vectors.width)
        elif files := self._named(OFFSETS):
            offsets = StoredVectors(root, files, "model", vectors.width)
        history = self.facts.history if warm_start and is_parent else {}
        return Earlier(self.space, vectors, model, int(is_parent), is_parent, history, offsets)

    @property
    def algorithm(self) -> str | None:
        """The method that ran, which releases up to 0.3 did not record. None if it is gone."""
        facts = self.facts
        if facts.algorithm or facts.method != "auto":
            return facts.algorithm or facts.method
        if "seed" not in facts.history or facts.model_width == facts.dimensions:
            return None
        return "walk-diffusion" if facts.model_width else "diffusion"

    def republished(self, executor: Executor, graph: Graph, shards: int) -> Embedding:
        """The same vectors, table and files, in the work area of a run on the same graph."""

        def fetched(name: str) -> str:
            copy = f"{executor.area}/{uuid.uuid4().hex}"
            self.output.root.link(name, executor.root, copy)
            return copy

        published = self.manifest["tables"]["embeddings"]
        return Embedding(
            on_shards(executor, graph, shards, attached_vectors, self.vectors()),
            Parquet(tuple(map(fetched, published["files"])), published["rows"]),
            {name: fetched(path) for name, path in self.files.items()},
            self.facts,
        )

    def _named(self, prefix: str) -> list[str]:
        return [path for name, path in self.files.items() if name.startswith(prefix)]
