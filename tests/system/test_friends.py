"""Neighbours, clusters and friends as Spark jobs on shards."""

import pandas as pd

import amble
from tests.graphs import communities
from tests.pipelines import config_of, table


def test_both_plans_publish_the_same_tables(spark, tmp_path):
    sections = {"friends": {}, "clusters": {"eps": 0.2}, "walks": {"length": 6}, "shards": 2}
    for plan in ("replicated", "partitioned"):
        manifest = amble.run(config_of(tmp_path / plan, communities(0), plan=plan, **sections))
    for name in ("neighbors", "clusters", "friends"):
        assert manifest["stages"][name]["plan"]["shards"] == 2
        one, many = (table(tmp_path / plan / "out", name) for plan in ("replicated", "partitioned"))
        pd.testing.assert_frame_equal(one, many, rtol=1e-4)
