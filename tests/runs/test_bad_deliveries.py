"""Inputs that are readable but wrong, from the files to the refusal."""

import shutil

import pandas as pd
import pytest

import amble
from tests.days import permuted
from tests.graphs import communities
from tests.interactions import tastes
from tests.pipelines import DAY_1, DAY_2, REPOSITORY, config_of, table


def test_seeds_that_lost_their_labels_are_refused_after_another_command(tmp_path):
    edges, seeds = communities(0), [(vertex, vertex // 50) for vertex in range(0, 200, 4)]

    def labelling(seeds):
        config = config_of(tmp_path, edges, seeds)
        return {name: config[name] for name in ("input", "output")}

    amble.run(labelling(seeds), DAY_1)
    amble.run(config_of(tmp_path, edges, embedding={"method": "svd"}), DAY_1)
    with pytest.raises(amble.CheckError, match=r"(?s)seeds went from 50 to 5.*mix of labels"):
        amble.run(labelling(seeds[:5]), DAY_2)
    amble.run(labelling(seeds[1:]), DAY_2)
    metrics = table(tmp_path / "out", "metrics").set_index("name").value
    assert metrics["checks.seeds.change"] == pytest.approx(-1 / 50)
    assert metrics["checks.labels.shift"] < 0.05


def test_ratings_that_are_nearly_all_zero_are_refused(tmp_path):
    rows, path = tastes(0).drop(columns="timestamp"), tmp_path / "ratings.parquet"
    config = {"input": {"interactions": str(path)}, "output": str(tmp_path / "out")}
    rows.to_parquet(path)
    amble.run(config, DAY_1)
    rows.assign(rating=rows.rating.where(rows.index % 50 == 0, 0)).to_parquet(path)
    with pytest.raises(amble.CheckError, match="max_fallback_rise"):
        amble.run(config, DAY_2)


def test_permuted_ids_are_refused_after_a_parent_of_format_1_and_in_python(tmp_path, spark):
    shutil.copytree(REPOSITORY / "tests" / "runs" / "format-1", tmp_path / "out")
    edges = permuted(communities(0))
    with pytest.raises(amble.CheckError, match="max_drift"):
        amble.run(config_of(tmp_path, edges), DAY_2)
    previous = spark.read.parquet(*amble.latest(tmp_path / "out", "embeddings"))
    frame = pd.DataFrame(edges, columns=["src", "dst"])
    with pytest.raises(amble.CheckError, match="drift"):
        amble.embed(frame, previous=previous, method="deepwalk", dimensions=16)
