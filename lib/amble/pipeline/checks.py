"""The checks that stand between a finished run and its publication."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from amble.config.checks import CheckSettings

Facts = Mapping[str, Any]
_SMALL = 100  # Growth by fewer rows than this says nothing.


def failures(
    settings: CheckSettings,
    facts: Mapping[str, Facts],
    metrics: Mapping[str, float],
    before: Callable[[str], Facts],
) -> Iterator[str]:
    """A sentence for each failed check. `before(stage)` gives the parent's facts, if any."""
    if "graph" in facts and "infer" not in facts:  # New vertices come in any number.
        for name in ("vertices", "edges"):
            yield from _count(settings, name, facts["graph"][name], before("graph").get(name))
    if "recommend" in facts:
        rows = facts["read"]["interactions"]["rows"]
        then = before("read").get("interactions", {}).get("rows")
        yield from _count(settings, "interactions", rows, then)
    if "embed" in facts:
        yield from _vectors(settings, facts["embed"])
    if "adsorb" in facts:
        yield from _coverage(
            settings, facts["adsorb"]["coverage"], before("adsorb").get("coverage")
        )
    for name, floor in settings.floors.items():
        if name not in metrics:
            yield f"checks.floors names {name}, but this run measured only: {', '.join(metrics)}"
        elif not metrics[name] >= floor:
            yield f"{name} is {metrics[name]:.4g}, under its floor of {floor:g} (checks.floors)"


def _count(settings: CheckSettings, name: str, now: int, then: int | None) -> Iterator[str]:
    if not then:
        return
    change = f"{name} went from {then:,} to {now:,}"
    if settings.max_shrink is not None and now < then * (1 - settings.max_shrink):
        yield f"{change}, down more than {settings.max_shrink:.0%} (checks.max_shrink)"
    if settings.max_growth is not None and now - then > max(then * settings.max_growth, _SMALL):
        yield f"{change}, up more than {settings.max_growth:.0%} (checks.max_growth)"


def _vectors(settings: CheckSettings, facts: Facts) -> Iterator[str]:
    if settings.min_spread and facts["spread"] < settings.min_spread and facts["linked"] >= _SMALL:
        yield f"the vectors collapsed to a spread of {facts['spread']:.2g} (checks.min_spread)"
    if not (base := facts["aligned_to"]):
        return
    if settings.max_drift is not None and facts["drift"] > settings.max_drift:
        yield f"the vectors' drift from {base['date']} is {facts['drift']:.2f} (checks.max_drift)"


def _coverage(settings: CheckSettings, now: float, then: float | None) -> Iterator[str]:
    if settings.min_coverage is not None and now < settings.min_coverage:
        yield f"label coverage is {now:.1%} (checks.min_coverage)"
    drop = settings.max_coverage_drop
    if drop is not None and then is not None and now < then - drop:
        yield f"label coverage fell from {then:.1%} to {now:.1%} (checks.max_coverage_drop)"
