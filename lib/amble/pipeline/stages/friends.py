"""Rank likely friends."""

from amble.api.friends import make_friends
from amble.engine import Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run


def run(run: Run, executor: Executor) -> Outcome:
    graph, vectors = run.product("graph"), run.product("embed")
    clusters = run.product("clusters") if run.config.friends.method == "clusters" else None
    table, model, plan = make_friends(executor, graph, vectors, clusters, run.config)
    if model is None:
        return Outcome(tables={"friends": table}, plan=plan)
    facts = {"learned_from": model.learned_from, "weights": model.named_weights}
    metrics = {f"friends.validation.{name}": value for name, value in model.validation.items()}
    return Outcome(tables={"friends": table}, facts=facts, metrics=metrics, plan=plan)
