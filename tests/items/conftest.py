from functools import partial

import pytest

from tests.interactions import run


@pytest.fixture(params=[1, 3], ids=["replicated", "partitioned"])
def recommend(request, tmp_path):
    return partial(run, tmp_path, shards=request.param)
