"""Recommendations of items."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from amble.api.calls import Place, call
from amble.config import Settings
from amble.engine import Executor
from amble.engine.plan import Need, Plan, announce
from amble.errors import InputError
from amble.inputs import Snapshot
from amble.recommenders import items as recommender
from amble.recommenders.items import Inputs, Recommended, sizing

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)


def recommend(
    interactions: Any,
    *,
    users: Any = None,
    items: Any = None,
    exclude: Any = None,
    columns: Mapping[str, str] | None = None,
    work_dir: Place | None = None,
    **options: Any,
) -> "DataFrame":
    """Rank unseen items for every user: the `recommendations` table.

    `interactions` has `user`, `item` and perhaps `rating` and `timestamp`. `users` get a list
    even with no history, only `items` are recommended, and the pairs in `exclude` never are.
    `options` are settings by their short names, such as `k=20, min_rating=4`.
    """
    with call(interactions, ("recommend",), options, work_dir) as job:
        if job.settings.recommend.related or job.settings.recommend.split:
            raise InputError("related and split make further tables, so they need amble.run")
        inputs = {"interactions": job.adopt(interactions, "interactions", columns)}
        for kind, listed in (("users", users), ("items", items)):
            if listed is not None:
                inputs[kind] = job.adopt(listed, kind)
        if exclude is not None:
            inputs["exclude"] = job.adopt(exclude, "interactions", may_be_empty=True)
        result, _ = make_recommendations(job.executor, inputs, job.settings)
        return job.frame(result.tables["recommendations"])


def recommend_need(
    executor: Executor, snapshots: Mapping[str, Snapshot], settings: Settings
) -> Need:
    rows = sum(snapshots[name].rows for name in Inputs._fields if name in snapshots)
    items = sizing.count_items(executor, snapshots["interactions"])
    whole = sizing.memory(rows, items, settings.recommend)
    return Need("recommend", whole, whole + min(whole, sizing.BATCH_BYTES) * (settings.shards or 2))


def make_recommendations(
    executor: Executor, snapshots: Mapping[str, Snapshot], settings: Settings
) -> tuple[Recommended, Plan]:
    """`snapshots` are named as in the settings' `input`."""
    inputs = Inputs(**{n: snapshots[n] for n in Inputs._fields if n in snapshots})
    plan = announce(recommend_need(executor, snapshots, settings), settings, executor.resources)
    options, seed = settings.recommend, settings.seed
    result = executor.run(
        lambda worker: recommender.recommend(worker, inputs, options, seed, plan.shards),
        plan.shards,
    )
    _tell(result.notes)
    return result, plan


def _tell(notes: Mapping[str, Any]) -> None:
    counts, trials = notes["counts"], len(notes["trials"])
    chosen = ", ".join(f"{name} {value:g}" for name, value in notes["chosen"].items())
    log.info("recommend: %s users, %s items", f"{counts['users']:,}", f"{counts['items']:,}")
    log.info("recommend: %s (%s)", chosen, f"best of {trials} trials" if trials else "not tuned")
    if counts["hub_users"] or counts["hub_items"]:
        log.warning(
            "%d users and %d items are over recommend.max_neighbors, and are sampled",
            counts["hub_users"],
            counts["hub_items"],
        )
