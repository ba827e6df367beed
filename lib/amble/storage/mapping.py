"""Reading stored values, by mapping their bytes into memory."""

import contextlib
import fcntl
import hashlib
import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from amble.kernels.simd import aligned
from amble.storage.files import has_locks
from amble.storage.folder import Folder
from amble.storage.values import decode

# Less than this is read and not mapped, as a mapping holds a file descriptor.
MAPPED_FROM = 1 << 20
_CHUNK = 1 << 25
_COMPLETE = b"complete".ljust(64)  # It heads a copy, and is written last.
_DISK_SHARE = 0.25


@dataclass(frozen=True)
class LocalCopies:
    """Values on an executor's own disk, which the first task fetches and all its tasks map.

    Stored values never change, so a copy is never stale. The least recently used ones are deleted
    once all take more than `budget` bytes or a quarter of the disk's room. A value of under `least`
    bytes gets no copy. Copies lie in `folder`, or else in `spark_scratch`.
    """

    budget: int
    folder: str | None = None
    least: int = MAPPED_FROM

    def mapped(self, key: str, content: Callable[[], Iterable[Any]]) -> memoryview:
        """The bytes that `key` stands for. If there is no copy yet, `content()` yields them."""
        folder = Path(self.folder or spark_scratch(), "amble-copies")
        folder.mkdir(mode=0o700, exist_ok=True)
        if not has_locks(folder):  # Tasks then cannot agree on who writes a copy.
            return _private_copy(content())
        path = folder / hashlib.sha256(key.encode()).hexdigest()
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file, _locked(file):
            if file.read(len(_COMPLETE)) != _COMPLETE:  # It is new, or its writer was killed.
                file.truncate(0)
                file.seek(len(_COMPLETE))
                file.writelines(content())
                file.seek(0)
                file.write(_COMPLETE)
                self._make_room(folder, path)
            mapped, now = map_file(file), time.time_ns()
            os.utime(file.fileno(), ns=(now, now))  # The file system's own clock is coarser.
            return mapped[len(_COMPLETE) :]

    def _make_room(self, folder: Path, newest: Path) -> None:
        """Deleting a copy does no harm to the tasks that have it open or mapped."""
        found = []
        for path in folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                found.append((status.st_mtime_ns, status.st_size, path))
        total = sum(size for _, size, _ in found)
        limit = min(self.budget, _DISK_SHARE * (total + shutil.disk_usage(folder).free))
        for _, size, path in sorted(found):
            if total > limit and path != newest:
                path.unlink(missing_ok=True)
                total -= size


def read_value(
    folder: Folder, name: str, start: int, stop: int, copies: LocalCopies | None = None
) -> Any:
    """Read a value back. Changing its arrays does not change the file."""
    if folder.is_local:
        return decode(_local(Path(folder.path, name), start, stop))
    content = partial(_download, folder, name, start, stop)
    if copies and stop - start >= copies.least:
        return decode(copies.mapped(f"{folder.uri}/{name} {start}", content))
    if stop - start <= _CHUNK:
        return decode(memoryview(bytearray().join(content())))
    return decode(_private_copy(content()))


def spark_scratch() -> str:
    """Inside a Spark task, a folder on the executor's disk, which Spark deletes when that ends."""
    return os.environ["SPARK_LOCAL_DIRS"].split(",")[0]


def map_file(file: IO[bytes]) -> memoryview:
    """All of an open file, copy-on-write."""
    file.flush()
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))


def unmapped(array: Any) -> Any:
    """An array that is about to be overwritten: itself or, if it is mapped, a copy.

    The system would copy a mapped one a page at a time, which takes seven times as long.
    """
    owner = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if not (isinstance(owner, memoryview) and isinstance(owner.obj, mmap.mmap)):
        return array
    copy = aligned(array.shape, array.dtype)
    copy[:] = array
    return copy


def _private_copy(content: Iterable[Any]) -> memoryview:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(content)
        return map_file(copy)


def _local(path: Path, start: int, stop: int) -> memoryview:
    with path.open("rb") as file:
        if stop - start < MAPPED_FROM:
            return memoryview(bytearray(os.pread(file.fileno(), stop - start, start)))
        skipped = start % mmap.ALLOCATIONGRANULARITY
        size, offset = stop - start + skipped, start - skipped
        mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY, offset=offset)
        return memoryview(mapped)[skipped:]


def _download(folder: Folder, name: str, start: int, stop: int) -> Iterator[bytes]:
    with folder.open(name) as source:
        for at in range(start, stop, _CHUNK):
            yield source.read_at(min(_CHUNK, stop - at), at)


@contextlib.contextmanager
def _locked(file: IO[bytes]) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)  # Closing would not, as a mapping keeps the file open.
