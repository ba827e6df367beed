"""Rank unseen items for every user."""

from amble.api.recommendations import make_recommendations
from amble.engine import Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.pipeline.stages.read import snapshots


def run(run: Run, executor: Executor) -> Outcome:
    result, plan = make_recommendations(executor, snapshots(run), run.config)
    metrics = {f"recommend.{name}": value for name, value in result.metrics.items()}
    metrics["recommend.fallback_share"] = result.notes["fallback_share"]
    return Outcome(tables=result.tables, facts=result.notes, metrics=metrics, plan=plan)
