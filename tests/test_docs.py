"""The manual: its reference pages are current, its links lead somewhere, and its examples run."""

import re

import pytest
import yaml

from amble.cli.example import init
from amble.config import Config
from tests.manual import MANUAL, examples
from tests.pipelines import REPOSITORY
from tests.reference import PAGES


@pytest.mark.parametrize("name", PAGES)
def test_reference_is_current(name):
    assert (REPOSITORY / "docs" / name).read_text() == PAGES[name](), "run `make docs`"


def test_links_resolve_and_the_readme_lists_every_page():
    links = {
        page: {
            (page.parent / to).resolve()
            for to in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
        }
        for page in MANUAL
    }
    assert [link for found in links.values() for link in found if not link.exists()] == []
    assert links[MANUAL[0]] >= set(MANUAL[1:])


@pytest.mark.parametrize("text", [text for page in MANUAL for text in examples(page, "yaml")])
def test_settings_in_examples_are_valid(text):
    shown = yaml.safe_load(text)
    config = Config.parse({"input": {"edges": "edges.csv"}, "output": "out"} | shown)
    assert config.model_fields_set >= shown.keys()


@pytest.mark.parametrize("page", [page for page in MANUAL if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    init(tmp_path)
    # The JVM keeps the folder that it started in, so Spark is given whole paths.
    names = {"spark": spark}
    for code in examples(page):
        code = re.sub(r'(spark\.read\.\w+\(")(?=data/|out/)', rf"\g<1>{tmp_path}/", code)
        exec(compile(code, str(page), "exec"), names)
