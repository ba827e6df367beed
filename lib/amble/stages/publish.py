"""The last stage, which `amble.runs.publishing` carries out from the others' results."""

from amble.stages.stage import Stage
from amble.tables import Table


class Publish(Stage):
    name = "publish"
    tables = (Table("metrics", "name string, value double", "What the run measured."),)

    @property
    def after(self) -> tuple[str, ...]:
        """The stages that no other waits for."""
        awaited = {name for stage in self.earlier.values() for name in stage.after}
        return tuple(name for name in self.earlier if name not in awaited)
