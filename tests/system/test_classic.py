"""`conf/classic.yaml`, whose data has four planted clubs."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np

from amble.output.layout import Output

CONF = Path(__file__).parents[2] / "conf"


def test_the_classic_shape_finds_the_clubs(tmp_path):
    command = ["amble.cli", "run", CONF / "classic.yaml", "--set", f"output={tmp_path}"]
    subprocess.run([sys.executable, "-m", *command], check=True)
    output = Output.at(tmp_path)
    manifest = output.latest()
    assert [manifest["stages"][name]["plan"]["shards"] for name in ("walks", "adsorb")] == [2, 2]
    assert manifest["tables"]["walks"]["rows"] == 200 * 40

    clubs = dict(csv.reader((CONF / "data/labels.csv").read_text().splitlines()))
    labels = output.read(manifest, "labels", filters=[("rank", "=", 1)]).to_pylist()
    assert np.mean([row["label"] == clubs[row["id"]] for row in labels]) > 0.9

    table = output.read(manifest, "embeddings").to_pydict()
    truth, vectors = np.array([clubs[id] for id in table["id"]]), np.array(table["embedding"])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(vectors @ vectors.T)[:, -2]
    assert np.mean(truth[nearest] == truth) > 0.9
