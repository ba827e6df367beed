"""Fill the page's template. It escapes every value, so ids and labels stay text."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from amble.output.layout import Manifest
from amble.output.published import Published
from amble.report import charts, maps, samples

_DRAWN = ("history", "degrees")
_LISTED = 6


def page(published: Published, points: int, labels: Path | None = None) -> str:
    """The report's HTML. A map has at most `points` points, which a file of `labels` can colour."""
    manifest = published.manifest
    templates = Environment(
        loader=PackageLoader("amble.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["figure"] = figure
    return templates.get_template("page.html").render(
        manifest=manifest,
        headlines=dict(_headlines(manifest)),
        maps=maps.maps(published, points, labels),
        metrics=_compared(manifest["metrics"]),
        charts=list(charts.charts(manifest)),
        samples=list(samples.samples(published)),
        facts={title: dict(_flat(facts)) for title, facts in _cards(manifest)},
        settings=yaml.safe_dump(manifest["settings"], sort_keys=False, allow_unicode=True),
    )


def figure(value: Any) -> str:
    """A value as a person would write it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, list):
        return ", ".join([*map(figure, value[:_LISTED]), *["…"] * (len(value) > _LISTED)])
    return str(value)


def _headlines(manifest: Manifest) -> Iterator[tuple[str, Any]]:
    facts = {name: stage["facts"] for name, stage in manifest["stages"].items()}
    facts["recommend"] = facts.get("recommend", {}).get("counts", {})
    for stage, names in {
        "graph": ("vertices", "edges"),
        "embed": ("method", "dimensions"),
        "clusters": ("clusters",),
        "adsorb": ("labels",),
        "recommend": ("users", "items"),
    }.items():
        yield from ((name, facts[stage][name]) for name in names if name in facts.get(stage, ()))
    yield "seconds", round(sum(stage["seconds"] for stage in manifest["stages"].values()), 1)


def _compared(metrics: Mapping[str, float]) -> dict[str, dict[str, dict[str, float]]]:
    """`tables[title][method][measure]`, so that each figure stands beside its baselines.

    Names are `title.measure`, with `.method` after it for a baseline, or for recommendations
    `title.method.measure@k`.
    """
    tables: dict[str, dict[str, dict[str, float]]] = {}
    for name, value in metrics.items():
        (*title, measure), method = name.split("."), None
        if title[:1] == ["checks"]:
            title, measure = ["checks"], name.removeprefix("checks.")
        elif ".".join(title) in metrics:
            method, measure = measure, title.pop()
        elif name.startswith("recommend.") and "@" in measure:
            prefix = ".".join(title[:2])
            method, has_history = title[2], "with_history" in title
            count = metrics.get(f"{prefix}.{'users_with_history' if has_history else 'users'}")
            users = "users" if count is None else f"{count:,.0f} users"
            title[2:] = [f"{users} with a history" if has_history else f"all {users}"]
        table = tables.setdefault(" · ".join(title), {})
        table.setdefault(method or next(iter(table), "this run"), {})[measure] = value
    return tables


def _cards(manifest: Manifest) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The title and facts of each card: one for each input, and one for each other stage."""
    for name, stage in manifest["stages"].items():
        if name == "read":
            yield from ((f"input.{source}", facts) for source, facts in stage["facts"].items())
        else:
            yield name, stage["facts"]


def _flat(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested facts by dotted names, without empty ones, lists of records and those in charts."""
    for name, value in facts.items():
        if isinstance(value, Mapping):
            if name not in _DRAWN:
                yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            if value and not isinstance(value[0], Mapping):
                yield prefix + name, value
        elif value is not None:
            yield prefix + name, value
