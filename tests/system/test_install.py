"""Installed from a git URL, which builds the wheel, amble works away from the checkout."""

import os
import subprocess
import sys

from tests.pipelines import REPOSITORY, table


def test_the_installed_package_runs_its_example(tmp_path):
    def run(*words):
        subprocess.run(words, cwd=tmp_path, check=True)

    uv = os.environ.get("UV", "uv")
    run(uv, "venv", "--quiet", "--python", sys.executable, "env")
    run(uv, "pip", "install", "--quiet", "--python", "env", f"git+{REPOSITORY.as_uri()}")
    run("env/bin/amble", "init", "demo")
    run("env/bin/amble", "run", "demo/example.yaml")
    assert len(table(tmp_path / "demo/out/example", "embeddings")) == 200
