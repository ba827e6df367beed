import subprocess
import sys

import pytest

COMMAND = """
import signal
from amble.cli import app, main

@app.command()
def fail():
    try:
        {first}
    finally:
        {then}

main()
"""
STOP = "signal.raise_signal(signal.SIGTERM)"


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        (STOP, "pass", "amble: interrupted"),
        (STOP, "raise RuntimeError('the JVM did not answer')", "amble: interrupted"),
        ("pass", "raise RuntimeError('a fault')", "RuntimeError: a fault"),
    ],
)
def test_an_interrupt_is_told_as_one_even_if_cleaning_up_fails(first, then, message):
    words = [sys.executable, "-c", COMMAND.format(first=first, then=then), "fail"]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip().splitlines()[-1]) == (1, message)
