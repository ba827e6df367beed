import logging
import time

import pytest

from amble.engine import Executor, progress
from amble.engine.resources import Resources
from amble.errors import AmbleError, InputError
from amble.storage import Folder


@pytest.fixture
def executor(spark, tmp_path):
    return Executor(Folder.at(tmp_path), spark=spark, resources=Resources(2, 1 << 30))


@pytest.mark.parametrize(("raised", "exit_code"), [(InputError, 2), (OSError, 1)])
def test_a_tasks_error_arrives_without_a_java_trace(executor, raised, exit_code):
    def fail(*_):
        raise raised("the cause")

    with pytest.raises(AmbleError, match="the cause") as failure:
        executor.map(fail, [0])
    assert failure.value.exit_code == exit_code
    assert ".scala:" not in str(failure.value)


def test_progress_inside_a_task_reaches_the_drivers_log(executor, caplog):
    pause = progress.INTERVAL

    def program(worker):
        worker.progress("work", 0, 4)
        time.sleep(pause)
        worker.progress("work", 1, 4)
        time.sleep(pause * 0.7)

    with caplog.at_level(logging.INFO, "amble"):
        executor.run(program, shards=1)
    assert any(line.startswith("work: 25%, about 0:00:") for line in caplog.messages)
