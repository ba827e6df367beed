"""Every script in jobs/. They differ only in a name, so just a few go through spark-submit."""

import json
import subprocess
import sys

import yaml

from amble.config import load
from amble.stages import planned_stages
from tests.pipelines import DAY_1, REPOSITORY, table, write_csv
from tests.services import ENVIRONMENT, QUICK_JVM, submission

SUBMITTED = ("graph", "embed", "publish", "run")
LOCAL = {
    "spark.master": "local[2]",
    "spark.ui.enabled": "false",
    "spark.driver.extraJavaOptions": QUICK_JVM,
}


def submit(folder, job, config):
    (folder / "pipeline.yaml").write_text(yaml.safe_dump(config))
    words = submission(
        folder, LOCAL, job, folder / "pipeline.yaml", "--date", DAY_1, "--attempt", "7"
    )
    if job not in SUBMITTED:
        words = [sys.executable, *words[3:], "--set", "engine=local"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run(words, env=ENVIRONMENT, text=True, **pipes)
    status = json.loads(
        (folder / config["output"] / f"_amble/status/dt={DAY_1}/{job}.json").read_text()
    )
    assert (status["attempt"], status["exit_code"]) == ("7", result.returncode)
    return result


def test_each_job_does_its_own_stage(tmp_path):
    files = {"edges": "edges", "seeds": "seeds", "labels": "labels", "interactions": "ratings"}
    config = {
        "input": {name: str(REPOSITORY / f"conf/data/{file}.csv") for name, file in files.items()},
        "output": "out",
        "spark": {"master": "local[no such master]"},  # spark-submit's wins.
        "embedding": {"method": "deepwalk", "dimensions": 8},
        "clusters": {},
        "friends": {},
    }
    names = list(planned_stages(load(config)))
    for name in names:
        result = submit(tmp_path, name, config)
        assert result.returncode == 0, result.stdout[-3000:]
        done = [line.split(": ")[1] for line in result.stdout.splitlines() if ": done in" in line]
        assert done == [name] * (name != "publish")
    assert len(table(tmp_path / "out", "embeddings")) == 200
    edges = write_csv(tmp_path / "new.csv", "src,dst", [("new", "m001")])
    inferring = {"input": {"edges": edges}, "output": "new", "infer": {"source": "out"}}
    assert submit(tmp_path, "infer", inferring).returncode == 0
    assert (
        submit(tmp_path, "run", inferring | {"checks": {"floors": {"absent": 1}}}).returncode == 3
    )
    assert {*names, "infer", "run"} == {path.stem for path in (REPOSITORY / "jobs").glob("*.py")}
