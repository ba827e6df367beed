import time

import numpy as np
import pytest

from tests.graphs import worker_in


def test_a_job_starts_only_after_those_that_it_needs(tmp_path):
    random, ended, early = np.random.default_rng(0), set(), []
    needs = [random.choice(at, min(at, 2), replace=False).tolist() for at in range(60)]

    def work(index):
        early.extend(set(needs[index]) - ended)
        time.sleep(index % 3 / 500)
        ended.add(index)

    worker_in(tmp_path, threads=8).after(work, needs)
    assert (len(ended), early) == (60, [])


def test_a_failed_job_fails_those_that_wait_for_it(tmp_path):
    begun = []

    def work(index):
        begun.append(index)
        raise MemoryError

    with pytest.raises(MemoryError):
        worker_in(tmp_path, threads=3).after(work, [[], [0], [1]])
    assert begun == [0]


@pytest.mark.parametrize("height", [0, 1, 30_001])
def test_by_rows_gives_the_whole_arrays_result_on_a_cache_line(tmp_path, height):
    one, other = np.random.default_rng(0).random((2, height, 16), np.float32)
    result = worker_in(tmp_path, threads=3).by_rows(lambda *parts: np.hstack(parts), one, other)
    np.testing.assert_array_equal(result, np.hstack([one, other]), strict=True)
    assert not height or result.ctypes.data % 64 == 0


def test_a_stream_keeps_its_order_and_does_not_run_ahead(tmp_path):
    begun = []
    stream = worker_in(tmp_path, threads=2).stream(lambda *span: begun.append(span) or span, 10, 3)
    assert (next(stream), len(begun)) == ((0, 3), 2)
    assert list(stream) == [(3, 6), (6, 9), (9, 10)]
