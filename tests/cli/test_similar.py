import subprocess
import sys

import numpy as np
import pytest

from amble.errors import InputError
from tests.published import embeddings, invoke, publish


def listed(*words):
    return [line.split()[1] for line in invoke("similar", *words).splitlines()[1:]]


def test_it_lists_the_exact_nearest(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(100, 4))
    publish(tmp_path, embeddings=embeddings(np.arange(100) + 2**53, vectors))
    nearest = np.argsort(-vectors @ vectors[71] / np.linalg.norm(vectors, axis=1))[1:8]
    assert listed(tmp_path, 2**53 + 71, "-k", 7) == list(map(str, nearest + 2**53))


def test_ties_go_to_the_shorter_id_and_the_isolated_are_left_out(tmp_path):
    vectors = [(1, 0), (2, 0), (0, 0), (3, 0), (-1, 0)]
    publish(tmp_path, embeddings=embeddings(["a", "10", "z", "9", "far"], vectors))
    assert listed(tmp_path, "a") == ["9", "10", "far"]
    with pytest.raises(InputError, match="isolated"):
        listed(tmp_path, "z")
    with pytest.raises(InputError, match="no vertex has the id '09'"):
        listed(tmp_path, "09")


def test_a_type_is_needed_only_for_an_id_that_several_have(tmp_path):
    types = ["account", "device", "device"]
    publish(tmp_path, embeddings=embeddings([17, 17, 5], [(1, 0), (1, 1), (0, 1)], type=types))
    assert listed(tmp_path, "account:17") == ["device:17", "device:5"]
    assert listed(tmp_path, 5) == ["device:17", "account:17"]
    with pytest.raises(InputError, match="'account:17' or 'device:17'"):
        listed(tmp_path, 17)


@pytest.mark.slow
def test_it_does_not_even_import_spark(tmp_path):
    publish(tmp_path, embeddings=embeddings(["a", "b"], [(1, 0), (1, 1)]))
    script = "import sys; sys.modules['pyspark'] = None; from amble.cli import main; main()"
    words = [sys.executable, "-c", script, "similar", tmp_path, "a"]
    assert subprocess.check_output(words, text=True).split()[-3:] == ["1", "b", "0.7071"]
