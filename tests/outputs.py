"""An output on any storage, a tiny pipeline that writes it, and all the ways to read it."""

import dataclasses
import posixpath
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

import amble
from amble.output.layout import Output, all_files
from amble.stages import TABLES
from amble.storage import Folder
from amble.tables import SIDE_TABLES
from tests.graphs import communities
from tests.pipelines import write_csv

EDGES = communities(0, count=2, size=20, inside=6)
SEEDS = [(0, "a"), (20, "b")]


@dataclasses.dataclass
class Site:
    """Inputs lie in `folder`. Each `variant` of the graph lacks another edge."""

    folder: object
    place: str
    conf: dict = dataclasses.field(default_factory=dict)
    _known: dict = dataclasses.field(default_factory=dict)

    @property
    def output(self):
        return Output.at(self.place, self.conf)

    def config(self, command, variant=0, **sections):
        """`command` is `embed`, `label` or `both`."""
        inputs = {"edges": self._file(f"edges-{variant}", "src,dst", _without(variant))}
        if command != "embed":
            inputs["seeds"] = self._file("seeds", "id,label", SEEDS)
        if command != "label":
            embedding = {"method": "deepwalk", "dimensions": 8} | sections.get("embedding", {})
            sections = sections | {"embedding": embedding, "walks": {"count": 8, "length": 16}}
        work = {"work": str(self.folder / "work"), "spark": {"conf": self.conf}}
        return {"input": inputs, "output": self.place, **work, **sections}

    def _file(self, name, header, rows):
        path = self.folder / f"{name}.csv"
        return str(path) if path.exists() else write_csv(path, header, rows)

    def run(self, command, date, variant=0, **sections):
        return amble.run(self.config(command, variant, **sections), date)

    def rollback(self, date, **sections):
        return amble.rollback(self.config("embed", **sections), date)

    def published(self, date):
        """A date's main tables by its manifest, all of whose files have to be there."""
        output = self.output
        manifest = output.manifest(date)
        assert all(map(output.root.exists, all_files(manifest)))
        names = manifest["tables"].keys() - SIDE_TABLES if manifest else ()
        return {name: amble.read_arrow(self.place, name, date, self.conf) for name in names}

    def globbed(self, date):
        """A date's main tables by `<table>/dt=DATE/*.parquet`."""
        found = {}
        for table in TABLES.keys() - SIDE_TABLES:
            folder = self.output.partition(table, date)
            if names := [name for name in folder.names() if name.endswith(".parquet")]:
                found[table] = pa.concat_tables(pq.read_table(folder.open(n)) for n in names)
        return found

    def leftovers(self):
        """The Parquet files of runs that no manifest names."""
        output = self.output
        current = set().union(*map(all_files, output.complete(output.dates())))
        files = {name for name in output.root.sizes() if name.startswith("_amble/dates/")}
        return {name for name in files - current if posixpath.basename(name) != "manifest.json"}

    def save(self):
        """Every file's content, to `restore`. A Parquet file of a run never changes."""

        def content(root, name):
            if name not in self._known or not ("_amble/dates" in name and ".parquet" in name):
                self._known[name] = root.open(name).read()
            return self._known[name]

        return [
            {name: content(root, name) for name in root.sizes() if "/leases/" not in name}
            for root in self._roots()
        ]

    def restore(self, saved):
        for root in self._roots():
            if root.is_local:  # Elsewhere it is quicker to write only what differs.
                root.remove()
        for root, files, present in zip(self._roots(), saved, self.save(), strict=True):
            folders = [
                {str(above) for name in names for above in PurePosixPath(name).parents[:-1]}
                for names in (present, files)
            ]
            for name in present.keys() - files.keys():
                root.delete(name)
            for name in folders[0] - folders[1]:
                (root / name).remove()
            for name in (name for name in files if files[name] != present.get(name)):
                root.delete(name)  # It may be a hard link.
                with root.create(name) as file:
                    file.write(files[name])

    def _roots(self):
        return self.output.root, Folder.at(self.folder / "work")


def _without(variant):
    return [edge for at, edge in enumerate(EDGES) if at != 3 * variant]


def local_site(folder):
    return Site(folder, str(folder / "out"))
