"""An output that release 0.1.1 wrote. Never regenerate the fixture.

On day 1 it ran the site's `both`. On day 2 it ran `embed` and then `label`, on variant 1.
"""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import amble
from tests.outputs import local_site
from tests.pipelines import DAY_1, DAY_2, DAY_3, contents
from tests.publishing import AT_ONCE

FIXTURE = Path(__file__).with_name("two-dates-of-format-1")


@pytest.fixture
def site(tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "out")
    return local_site(tmp_path)


def stored(date):
    return {
        table: pq.ParquetFile(*FIXTURE.glob(f"{table}/dt={date}/*.parquet")).read()
        for table in ("embeddings", "labels")
    }


def space(tables):
    return tables["embeddings"]["space"][0]


def test_it_opens_whole_and_the_next_night_joins_its_space(site):
    before = contents(site.place)
    assert amble.Embedder.load(site.place).infer([("new", "0")]).status[0] == "inferred"
    manifest = site.run("both", DAY_3, variant=2)
    assert manifest["format_version"] == 2
    assert manifest["stages"]["embed"]["facts"]["history"]["warm_start"]
    assert space(site.published(DAY_3)) == space(stored(DAY_1))
    assert before.items() <= contents(site.place).items()
    for date in (DAY_1, DAY_2):
        assert site.published(date) == site.globbed(date) == stored(date)


def test_a_rerun_keeps_the_space_and_the_other_commands_table(site):
    site.run("embed", DAY_2, variant=1, seed=1, **AT_ONCE)
    found, old = site.published(DAY_2), stored(DAY_2)
    assert found["labels"] == old["labels"] and found["embeddings"] != old["embeddings"]
    assert space(found) == space(old) and site.globbed(DAY_2) == found
    assert not site.leftovers()


def test_its_dates_are_withdrawn_and_expired(site):
    site.rollback(DAY_2, **AT_ONCE)
    site.run("embed", DAY_3, keep_dates=1, **AT_ONCE)
    assert site.published(DAY_1) == site.globbed(DAY_1) == {"labels": stored(DAY_1)["labels"]}
    assert not contents(site.place, DAY_2) and not site.leftovers()
