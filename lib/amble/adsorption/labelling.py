"""From seeds to the `labels` table."""

from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.adsorption import (
    averaging,
    linear,
    probabilities,
    several_labels,
    single_label,
    system,
    walks,
)
from amble.adsorption.held_out import affordable_folds, plan_folds
from amble.adsorption.scores import LabelTable, Scorer, ShareScorer
from amble.adsorption.seeds import Seeds, place_seeds
from amble.config import Settings
from amble.config.adsorption import AdsorptionSettings
from amble.engine import Parquet
from amble.engine.parquet import tally
from amble.graph import ShardedGraph, Size
from amble.inputs import Snapshot

_RECORDED_LABELS = 100
_SOLVERS = {"averaging": averaging, "mad": averaging, "walks": walks, "linear": linear}


@dataclass(frozen=True)
class Labelling:
    """The `labels` table, and the facts about it that go into the manifest."""

    table: Parquet
    facts: dict[str, Any]


def label(
    sharded: ShardedGraph, seed_rows: Snapshot, settings: Settings, vertices: Snapshot | None = None
) -> Labelling:
    """Spread the seeds' labels over the graph. `vertices` may hold each vertex's own chances."""
    options, seed = settings.adsorption, settings.seed
    seeds = place_seeds(sharded, seed_rows, options.max_unmatched)
    width, is_auto = len(seeds.labels), options.probabilities == "auto"
    equations = _equations(sharded, seeds, options, vertices)
    if options.method in ("averaging", "mad") and width > options.kept_labels:
        # Rounds cannot make pruned labels more exact than the pruning leaves them.
        options = options.model_copy(
            update={"tolerance": max(options.tolerance, options.threshold)}
        )
    # The folds are solved first, so that their rows are gone before the real ones are made.
    folds = plan_folds(equations, seeds.count, options, seed) if is_auto else None
    scorer: Scorer = ShareScorer(width)
    held_out = None
    if is_auto and width == 1:
        scorer = single_label.fit_scorer(equations, seeds, folds, options, seed)
    elif folds:
        held_out = several_labels.hold_out_seeds(equations, seeds, folds, options)
    solved, movements = _SOLVERS[options.method].solve(equations, options, seed)
    reached = sharded.sum(lambda _, rows: int((rows[0] >= options.mass_floor).sum()), solved)
    if is_auto and width > 1:
        scorer = several_labels.fit_scorer(
            equations, solved, seeds, held_out, reached, options, seed
        )
    table = sharded.write(LabelTable(seeds.labels, options, scorer).batches, solved, seeds.rows)
    mix = tally(sharded.worker, table, ["label", "rank"], _first_labels)
    commonest = sorted(mix.items(), key=lambda item: (-item[1], item[0]))[:_RECORDED_LABELS]
    facts = {
        "seeds": seeds.count,
        "unmatched_seeds": seeds.unmatched,
        "unmatched_examples": seeds.examples,
        "labels": width,
        "rounds": len(movements),
        "converged": movements[-1] <= options.tolerance,
        "coverage": reached / sharded.graph.size.vertices,
        "labelled": mix.total(),
        "label_counts": [
            {"label": identity.readable(name), "vertices": count} for name, count in commonest
        ],
        **scorer.facts,
        "history": {"movement": movements[:: -(-len(movements) // 1000)]},
    }
    return Labelling(table, facts)


def _equations(
    sharded: ShardedGraph, seeds: Seeds, options: AdsorptionSettings, vertices: Snapshot | None
) -> system.System:
    width = len(seeds.labels)
    chances = probabilities.chances(sharded, seeds.rows, options, width, vertices)
    if options.method == "mad":
        return system.modified(sharded, seeds.rows, chances, width, options)
    equations = system.adsorption(sharded, seeds.rows, chances, width)
    if options.probabilities != "auto" or sharded.graph.directed:
        return equations
    return replace(equations, spectral_radius=1 - probabilities.auto_abandon(width, directed=False))


def _first_labels(rows: pa.Table) -> pa.Array:
    return identity.text(rows["label"].filter(pc.equal(rows["rank"], 1)).drop_null())


def memory(size: Size, labels: int, settings: Settings) -> int:
    """The bytes of the edges, of W, and of the copies of a vertex's labels that a round holds."""
    options = settings.adsorption
    is_auto = options.probabilities == "auto"
    columns = labels * (affordable_folds(size.vertices, labels, options) if is_auto else 1)
    averaged = 12 * columns if labels <= options.kept_labels else 16 * options.kept_labels
    row = {"walks": 24 * options.walks, "linear": 96 * labels}.get(options.method, averaged)
    row = max(row, averaged) if is_auto else row  # Held-out seeds are always solved by averaging.
    return (row + 120) * size.vertices + (100 if options.method == "mad" else 40) * size.edges
