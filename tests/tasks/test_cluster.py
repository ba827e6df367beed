import logging
import time

import pytest

from amble.errors import AmbleError, InputError
from amble.storage import Folder
from amble.tasks import Cluster, progress
from amble.tasks.resources import Resources


@pytest.fixture
def cluster(spark, tmp_path):
    return Cluster(Folder.at(tmp_path), spark=spark, resources=Resources(2, 1 << 30))


@pytest.mark.parametrize(("raised", "exit_code"), [(InputError, 2), (OSError, 1)])
def test_a_tasks_error_arrives_without_a_java_trace(cluster, raised, exit_code):
    def fail(*_):
        raise raised("the cause")

    with pytest.raises(AmbleError, match="the cause") as failure:
        cluster.map(fail, [0])
    assert failure.value.exit_code == exit_code
    assert ".scala:" not in str(failure.value)


def test_progress_inside_a_task_reaches_the_drivers_log(cluster, caplog):
    pause = progress.INTERVAL

    def program(worker):
        worker.progress("work", 0, 4)
        time.sleep(pause)
        worker.progress("work", 1, 4)
        time.sleep(pause * 0.7)

    with caplog.at_level(logging.INFO, "amble"):
        cluster.run(program, shards=1)
    assert any(line.startswith("work: 25%, about 0:00:") for line in caplog.messages)
