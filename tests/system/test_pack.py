"""`amble pack`, and its archive on executors whose own Python has no amble."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pyspark
import pytest

import amble
from amble.cli.pack import pack

ROOT = Path(__file__).parents[2]
BARE = f"{Path(sys.executable).resolve().parent}:/usr/bin:/bin"
"""A PATH on which Python is the one that this environment was made from."""
PROBE = """
import amble.runs.jobs, faiss, gensim, numba, sklearn
print(amble.__file__, numba.__file__, numba.njit(lambda: 6 * 7)(), sep="\\n")
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("pack") / "amble-env.tar.gz"
    pack(path)
    yield path
    path.unlink()


def test_it_works_from_another_path_with_sparks_own_pyspark(archive, tmp_path):
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    zips = ":".join(map(str, Path(pyspark.__file__).parent.glob("python/lib/*.zip")))
    command = [tmp_path / "bin/python", "-S", "-c", PROBE]
    said = subprocess.check_output(command, env={"PATH": BARE, "PYTHONPATH": zips}, cwd=tmp_path)
    homes = [f"{tmp_path}/packages/{name}/__init__.py" for name in ("amble", "numba")]
    assert said.decode().splitlines() == [*homes, "42"]
    packages = {path.name for path in (tmp_path / "packages").iterdir()}
    assert not packages & {"pyspark", "py4j", "airflow", "jax", "pytest"}


def test_executors_run_a_job_from_it(archive, tmp_path):
    (tmp_path / "edges.csv").write_text("src,dst\na,b\nb,c\n")
    (tmp_path / "seeds.csv").write_text("id,label\na,X\nc,Y\n")
    (tmp_path / "tiny.yaml").write_text("input: {edges: edges.csv, seeds: seeds.csv}\noutput: out")
    home = tmp_path / "spark"  # Executors work inside Spark's home.
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    changes = {
        "spark.master": "local-cluster[1,1,1024]",
        "spark.archives": f"{archive}#amble-env",
        "spark.pyspark.driver.python": sys.executable,
        "spark.executor.cores": "1",
        "spark.executor.memory": "1g",
        "spark.executorEnv.PATH": BARE,
        "spark.driver.host": "127.0.0.1",
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
    }
    command = [home / "bin/spark-submit", "--properties-file", ROOT / "conf/spark/standalone.conf"]
    command += [word for key, value in changes.items() for word in ("--conf", f"{key}={value}")]
    command += [ROOT / "jobs/run.py", "tiny.yaml"]
    local = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    subprocess.run(command, env=os.environ | local, cwd=tmp_path, check=True, timeout=600)
    rows = pq.read_table(amble.latest(tmp_path / "out", "labels")).to_pylist()
    assert {row["id"]: row["label"] for row in rows if row["rank"] == 1}["c"] == "Y"


@pytest.mark.parametrize(
    ("name", "also", "cause"),
    [("env.tar", [], "must end in"), ("env.tar.gz", ["not-here"], "not-here is not installed")],
)
def test_mistakes_are_named(tmp_path, name, also, cause):
    with pytest.raises(amble.InputError, match=cause):
        pack(tmp_path / name, also)
    assert not list(tmp_path.iterdir())
