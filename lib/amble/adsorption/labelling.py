"""From seeds to the `labels` table."""

from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.adsorption import averaging, evidence, linear, probabilities, scores, system, walks
from amble.adsorption.seeds import place_seeds
from amble.config import Settings
from amble.engine import Parquet
from amble.engine.parquet import tally
from amble.graph import ShardedGraph, Size
from amble.inputs import Snapshot

_RECORDED_LABELS = 100
_SOLVERS = {"averaging": averaging, "mad": averaging, "walks": walks, "linear": linear}


@dataclass(frozen=True)
class Labelling:
    """The table, and what the manifest says of it."""

    table: Parquet
    facts: dict[str, Any]


def label(
    sharded: ShardedGraph, seed_rows: Snapshot, settings: Settings, vertices: Snapshot | None = None
) -> Labelling:
    options = settings.adsorption
    seeds = place_seeds(sharded, seed_rows, options.max_unmatched)
    width = len(seeds.labels)
    chances = probabilities.chances(sharded, seeds.rows, options, width == 1, vertices)
    if options.method == "mad":
        equations = system.modified(sharded, seeds.rows, chances, width, options)
    else:
        equations = system.adsorption(sharded, seeds.rows, chances, width)
        if options.probabilities == "auto" and width > 1 and not sharded.graph.directed:
            equations = replace(equations, radius=1 - probabilities.ABANDON)
    if options.method in ("averaging", "mad") and width > options.kept_labels:
        # Rounds cannot make pruned labels more exact than the pruning leaves them.
        options = options.model_copy(
            update={"tolerance": max(options.tolerance, options.threshold)}
        )
    solved, movements = _SOLVERS[options.method].solve(equations, options, settings.seed)
    scoring = scores.Scoring(seeds.labels, options)
    if options.probabilities == "auto" and width == 1:
        power = evidence.choose_power(sharded, seeds, options, settings.seed)
        scoring = scores.Scoring(seeds.labels, options, power=power)
    elif options.probabilities == "auto":
        scoring = scores.Scoring(seeds.labels, options, scores.background(sharded, solved, width))
    reached = sharded.sum(lambda _, rows: int((rows[0] >= options.mass_floor).sum()), solved)
    table = sharded.write(scoring.table, solved, seeds.rows)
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
        "degree_power": scoring.power,
        "history": {"movement": movements[:: -(-len(movements) // 1000)]},
    }
    return Labelling(table, facts)


def _first_labels(rows: pa.Table) -> pa.Array:
    return identity.text(rows["label"].filter(pc.equal(rows["rank"], 1)).drop_null())


def memory(size: Size, labels: int, settings: Settings) -> int:
    """The bytes of the edges, of W, and of the copies of a vertex's labels that a round holds."""
    options = settings.adsorption
    averaged = 12 * labels if labels <= options.kept_labels else 16 * options.kept_labels
    row = {"walks": 24 * options.walks, "linear": 96 * labels}.get(options.method, averaged)
    return (row + 120) * size.vertices + (100 if options.method == "mad" else 40) * size.edges
