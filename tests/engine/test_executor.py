import logging
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from amble.config import Settings, load
from amble.engine import Engine, progress
from amble.engine.local import LocalExecutor
from amble.engine.plan import MemoryEstimate, choose
from amble.errors import AmbleError, InputError
from amble.storage import Folder

LATE_START = """
import os, sys
from amble.config import Settings
from amble.engine import Engine
from amble.storage import Folder

with Engine(Settings()) as engine:
    executor = engine.executor(Folder.at(sys.argv[1]))
    for shards in (1, 2):
        found = executor.run(lambda worker: worker.map(lambda *_: os.getpid(), range(2)), shards)
        print(os.getpid() in found, "pyspark" in sys.modules)
"""
LOADED_IN_A_TASK = """
import sys
from amble.config import Settings
from amble.engine import Engine

with Engine(Settings(engine="spark")) as engine:
    tasks = engine.spark.sparkContext.parallelize([0], 1)
    print(*tasks.map(lambda _: "amble.graph" in sys.modules).collect())
"""


@pytest.fixture
def executor(spark, tmp_path):
    return Engine(Settings(engine="spark")).executor(Folder.at(tmp_path))


def engine_of(**sections):
    return Engine(load({"input": {"edges": "e.csv"}, "output": "out", **sections}))


@pytest.mark.parametrize("size", [1, 1 << 19])
def test_each_item_is_a_task_of_its_own(executor, size):
    def look(_, item):
        from pyspark import TaskContext

        return TaskContext.get().partitionId(), item[0], len(item)

    items = [bytes([at]) * size for at in range(5)]
    assert executor.map(look, items) == [(at, at, size) for at in range(5)]
    assert executor.parallelism() == 2


@pytest.mark.slow
def test_auto_starts_spark_only_once_there_are_several_shards(tmp_path):
    command = [sys.executable, "-c", LATE_START, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["True False", "False True"], done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there is it safe to fork after imports")
def test_a_local_sessions_workers_start_with_amble_loaded():
    done = subprocess.run([sys.executable, "-c", LOADED_IN_A_TASK], capture_output=True, text=True)
    assert done.stdout.split() == ["True"], done.stderr


@pytest.mark.parametrize(
    "sections",
    [
        {"plan": "partitioned"},
        {"graph": {"min_core": 2}},
        {"publish": {"catalog": "ml"}},
        {"spark": {"master": "local[2]"}},
    ],
)
def test_what_needs_spark_gets_it_or_is_refused_by_name(sections, tmp_path, monkeypatch):
    monkeypatch.setattr("amble.engine.choice.callers_session", lambda: None)
    root, name = Folder.at(tmp_path), next(iter(sections))
    assert isinstance(engine_of().executor(root), LocalExecutor)
    assert engine_of(**sections).uses_spark
    if name != "spark":
        with pytest.raises(InputError, match=f"{name}.* needs Spark, which `engine: local` rules"):
            engine_of(engine="local", **sections)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(InputError, match=f"{name}.* needs Spark, and so Java"):
        engine_of(**sections)


def test_the_local_engine_refuses_a_stage_that_needs_shards():
    settings = Settings(engine="local", memory=1 << 30)
    with pytest.raises(InputError, match="walks needs Spark"):
        choose(MemoryEstimate("walks", 1 << 31, 1 << 31), settings, Engine(settings).resources)


def test_a_local_session_needs_no_activated_environment(executor, spark, monkeypatch):
    monkeypatch.delenv("PYSPARK_PYTHON")
    monkeypatch.setattr(spark.sparkContext, "pythonExec", "python3-of-another-environment")
    assert executor.map(lambda *_: sys.executable, [0]) == [sys.executable]
    assert spark.sparkContext.pythonExec == "python3-of-another-environment"


def test_a_task_that_cannot_import_amble_names_the_cure(executor, spark, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['amble'] = None\n")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path}:$PYTHONPATH exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(spark.sparkContext, "pythonExec", str(python))
    with pytest.raises(InputError, match=r"cannot load amble \(No module named 'amble.*amble pack"):
        executor.map(lambda *_: 0, [0])


@pytest.mark.parametrize(("raised", "exit_code"), [(InputError, 2), (OSError, 1)])
def test_a_tasks_error_arrives_without_a_java_trace(executor, raised, exit_code):
    def fail(*_):
        raise raised("the cause")

    with pytest.raises(AmbleError, match="the cause") as failure:
        executor.map(fail, [0])
    assert failure.value.exit_code == exit_code
    assert ".scala:" not in str(failure.value)


def test_progress_inside_a_task_reaches_the_drivers_log(executor, caplog, tmp_path):
    logged = tmp_path / "logged"

    def program(worker):
        worker.progress("work", 0, 4)
        time.sleep(progress.INTERVAL)
        worker.progress("work", 1, 4)
        for _ in range(1200):  # The driver listens only while the task runs.
            if not logged.exists():
                time.sleep(0.1)

    def note(record):
        if record.getMessage().startswith("work: "):
            logged.touch()
        return True

    with caplog.at_level(logging.INFO, "amble"), caplog.filtering(SimpleNamespace(filter=note)):
        executor.run(program, shards=1)
    assert any(line.startswith("work: 25%, about 0:0") for line in caplog.messages)
