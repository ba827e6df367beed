"""What can be known of a run before any long work: at its start, or once its graph is built."""

import pyarrow as pa

from amble.api.embedding import embedding_need, walks_need
from amble.api.friends import friends_need
from amble.api.labels import labels_need
from amble.api.neighbors import clusters_need, neighbors_need
from amble.engine.plan import Need, choose
from amble.graph import Size
from amble.output.partitions import Partitions
from amble.pipeline.run import Run
from amble.pipeline.stages.embed import refuse_another_space
from amble.pipeline.stages.read import snapshots


def needs(run: Run, size: Size) -> dict[str, Need]:
    """The memory of the stages that work on the graph."""
    estimates = {
        "walks": lambda: walks_need(size, run.config),
        "embed": lambda: embedding_need(size, run.config),
        "neighbors": lambda: neighbors_need(size, run.config),
        "clusters": lambda: clusters_need(size, run.config),
        "friends": lambda: friends_need(size, run.config),
        "adsorb": lambda: labels_need(size, snapshots(run)["seeds"], run.config),
    }
    return {stage: estimate() for stage, estimate in estimates.items() if stage in run.stages}


def refuse_destinations(run: Run) -> None:
    """Raise if a table's folder, Delta or the catalog could not take the run's tables."""
    for table in (table for stage in run.stages.values() for table in stage.tables):
        Partitions(run.output).refuse_strangers(table, run.date)
        for sink in run.sinks:
            sink.check(table, pa.schema([]))


def refuse_early(run: Run) -> None:
    """Raise if a stage cannot fit or lacks Spark, or if the vectors could not be published."""
    for need in needs(run, run.product("graph").size).values():
        run.executor.for_shards(choose(need, run.config, run.resources).shards)
    if "embed" in run.stages:
        refuse_another_space(run)
