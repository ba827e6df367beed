"""Faults, or pauses, at any call that amble makes to storage."""

import contextlib
import ctypes
import functools
import os
import shutil
import threading
from pathlib import Path
from unittest import mock

from botocore.client import BaseClient

from amble.storage import Folder

_CALLS = [
    (Folder, "exists stamp names sizes open create copy move delete remove"),
    (BaseClient, "_make_api_call"),
    (os, "link fsync"),
    (Path, "rename rmdir"),
    (shutil, "copytree"),
    (ctypes, "CDLL"),  # The exchange of two folders.
]


class Killed(BaseException):
    """The process is gone, so none of its later calls reaches storage either."""


@contextlib.contextmanager
def intercepted(before):
    """Call `before(name)` ahead of each of this thread's calls to storage."""
    thread = threading.current_thread()

    def wrap(function, name):
        @functools.wraps(function, updated=())
        def wrapper(*arguments, **options):
            if threading.current_thread() is thread:
                before(name)
            return function(*arguments, **options)

        return wrapper

    with contextlib.ExitStack() as stack:
        for owner, names in _CALLS:
            for name in names.split():
                wrapper = wrap(getattr(owner, name), name)
                stack.enter_context(mock.patch.object(owner, name, wrapper))
        yield


class Fault:
    """Strikes the call of a given number, counted from 0. `struck` says whether it was reached.

    `error` fails that call alone, and `kill` all later ones too. A function is run in a pause.
    """

    def __init__(self, number, kind):
        self.left, self.kind, self.struck = number, kind, False

    def __call__(self, _):
        if self.struck and self.kind == "kill":
            raise Killed
        self.left -= 1
        if self.left != -1:
            return
        self.struck = True
        if self.kind == "kill":
            raise Killed
        if self.kind == "error":
            raise OSError("injected")
        self.kind()
