import pytest

from amble.config.checks import CheckSettings
from amble.pipeline.checks import failures

BEFORE = {"graph": {"vertices": 1000, "edges": 5000}, "adsorb": {"coverage": 0.9}}
HEALTHY = {
    "graph": {"vertices": 1300, "edges": 4500},
    "adsorb": {"coverage": 0.85},
    "embed": {
        "finite": True,
        "spread": 0.8,
        "linked": 1300,
        "space": "s",
        "drift": 0.1,
        "aligned_to": {"date": "2025-03-01", "space": "s"},
    },
}


def failed(stage="graph", settings=None, **changes):
    facts = HEALTHY | {stage: HEALTHY[stage] | changes}
    options = CheckSettings.parse(settings or {})
    return list(failures(options, facts, {"auc": 0.7}, lambda stage: BEFORE.get(stage, {})))


def test_ordinary_change_passes():
    assert failed(settings={"floors": {"auc": 0.7}}) == []


@pytest.mark.parametrize(
    ("stage", "changes", "message"),
    [
        ("graph", {"edges": 2500}, "edges went from 5,000 to 2,500"),
        ("graph", {"vertices": 3001}, "checks.max_growth"),
        ("embed", {"spread": 0.0}, "collapsed"),
        ("embed", {"drift": 0.9}, "is 0.90"),
        ("adsorb", {"coverage": 0.4}, "from 90.0% to 40.0%"),
        ("adsorb", {"settings": {"min_coverage": 0.99}}, "85.0%"),
        ("graph", {"settings": {"floors": {"auc": 0.8}}}, "auc is 0.7, under its floor of 0.8"),
    ],
)
def test_a_failure_names_its_figure(stage, changes, message):
    (failure,) = failed(stage, **changes)
    assert message in failure


def test_a_check_can_be_switched_off():
    assert failed(edges=1, settings={"max_shrink": None}) == []
