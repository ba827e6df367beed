"""The architecture page's examples, each added to a copy of the package just as the page says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from amble.cli.example import init
from tests.pipelines import REPOSITORY, table

pytestmark = pytest.mark.slow


def install(folder, heading, file):
    """Copy the package and the example's data to `folder`, and save the code under `heading`."""
    page = (REPOSITORY / "docs" / "architecture.md").read_text()
    code = re.search(rf"^## {heading}\n.*?^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    package = shutil.copytree(REPOSITORY / "lib" / "amble", folder / "amble")
    (package / file).write_text(code[1])
    init(folder)
    return package


def python(folder, *words):
    """Run Python on the copy, and return what it printed."""
    environment = os.environ | {"PYTHONPATH": f"{folder}:{REPOSITORY / 'dags'}"}
    environment["AIRFLOW_HOME"] = str(folder / "airflow")
    options = {"cwd": folder, "env": environment, "check": True, "text": True}
    return subprocess.run([sys.executable, *words], stdout=subprocess.PIPE, **options).stdout


def amble(folder, *words):
    return python(folder, "-m", "amble.cli", *words)


def test_a_method_needs_only_its_file(tmp_path):
    install(tmp_path, "Adding an embedding method", "embedding/methods/two_steps.py")
    amble(tmp_path, "embed", "data/edges.csv", "--out", "out", "--method", "two-steps")
    vectors = np.stack(table(tmp_path / "out", "embeddings").embedding)
    assert vectors.shape == (200, 128) and vectors.any(axis=1).all()


DAG = """
from pathlib import Path
from amble_airflow.building import dag_for
dag = dag_for(Path("example.yaml"), Path({jobs!r}))
task = dag.get_task("degrees")
assets = [asset.name for asset in dag.get_task("publish").outlets]
print(task.application, *task.downstream_task_ids, *assets)
"""


def test_a_stage_needs_only_its_file_and_one_line(tmp_path):
    listing = install(tmp_path, "Adding a stage", "stages/degrees.py") / "stages" / "__init__.py"
    last = '"publish:Publish",'
    listing.write_text(listing.read_text().replace(last, f'"degrees:Degrees", {last}'))
    assert "degrees" in amble(tmp_path, "plan", "example.yaml")

    jobs = REPOSITORY / "jobs"
    script, follower, *assets = (
        python(tmp_path, "-c", DAG.format(jobs=str(jobs))).split("\n")[-2].split()
    )
    assert (Path(script), follower) == (jobs / "run.py", "publish")
    assert "amble_example.degrees" in assets

    python(tmp_path, script, "example.yaml", "--stage", "degrees")
    assert list(tmp_path.glob("out/example/_amble/work/*/degrees.json"))
    amble(tmp_path, "run", "example.yaml")
    graph = nx.from_pandas_edgelist(pd.read_csv(tmp_path / "data" / "edges.csv"), "src", "dst")
    degrees = table(tmp_path / "out" / "example", "degrees")
    assert dict(degrees.values) == dict(graph.degree)
