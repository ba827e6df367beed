"""Find the nearest vectors."""

from amble.api.neighbors import make_neighbors
from amble.engine import Block, Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run

Product = Block


def run(run: Run, executor: Executor) -> Outcome:
    found, plan = make_neighbors(executor, run.product("graph"), run.product("embed"), run.config)
    metrics = {"neighbors.recall": found.recall}
    return Outcome(found.lists, {"neighbors": found.table}, metrics=metrics, plan=plan)
