"""The start of a file, from which its format and layout are told without Spark."""

import codecs
import mmap
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

import pyarrow as pa

from amble.errors import InputError
from amble.storage.folder import Folder

MAX_LINE_BYTES = 16 * 2**20
HEAD_BYTES = 256 * 2**10

_SUFFIXES = {"jsonl": "json", "ndjson": "json", "json": "json", "adjlist": "adjlist"}


@dataclass(frozen=True)
class File:
    """One input file, which may be compressed."""

    name: str
    place: Folder

    @classmethod
    def at(cls, name: str, spark_conf: Mapping[str, Any]) -> "File":
        return cls(name, Folder.at(name, spark_conf))

    def sibling(self, name: str) -> "File":
        """Another file of the same store, through the same connection."""
        path = name.removeprefix(self.name.removesuffix(self.place.path))
        uri = self.place.uri.removesuffix(self.place.path) + path
        return File(name, Folder(uri, path, self.place.system))

    def format(self) -> str:
        """The format, by the file's first bytes or else its name."""
        start = self._start(64).removeprefix(codecs.BOM_UTF8)
        suffix = re.sub(r"\.(gz|bz2|zst)$", "", self.name).rpartition(".")[2].lower()
        if start.startswith(b"PAR1\x15") or suffix == "parquet":
            return "parquet"
        if suffix == "orc" or (start.startswith(b"ORC") and re.search(rb"[\0-\x08]", start)):
            return "orc"
        if start.lower().startswith(b"%%matrixmarket"):
            return "mtx"
        return _SUFFIXES.get(suffix, "json" if start.startswith(b'{"') else "csv")

    def head(self) -> str:
        """The first lines, each of them whole."""
        for size in (HEAD_BYTES, MAX_LINE_BYTES + 1):
            start = self._start(size)
            end = len(start) if len(start) < size else max(map(start.rfind, (b"\n", b"\r"))) + 1
            if end or not start:
                break
        else:
            raise InputError(f"row 1 is over the limit of {MAX_LINE_BYTES >> 20} MiB for a line")
        try:
            text = start[:end].decode("utf-8-sig")
        except UnicodeDecodeError as error:
            text = start[: error.start].decode() + "\0"
        if "\0" in text:
            row = text.count("\n", 0, text.index("\0")) + 1
            raise InputError(f"row {row} is not UTF-8 text; save the file as UTF-8")
        return text

    def lines(self) -> Iterator[str]:
        """Every line, in a stream."""
        with TextIOWrapper(BufferedReader(self._open()), "utf-8-sig", errors="replace") as text:
            while line := text.readline(MAX_LINE_BYTES * 2):
                yield line.removesuffix("\n")

    def is_longer_than(self, size: int) -> bool:
        """Whether there are more than `size` bytes, once decompressed."""
        with self._open() as stream:
            while size >= 0 and (block := stream.read(2**20)):
                size -= len(block)
        return size < 0

    def has_huge_line(self) -> bool:
        """Look into a local file at intervals, for a line that could exhaust the JVM's memory."""
        if not self.place.is_local or Path(self.place.path).stat().st_size <= MAX_LINE_BYTES:
            return False
        with (
            Path(self.place.path).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            return any(
                all(content.find(end, at, at + MAX_LINE_BYTES + 1) < 0 for end in (b"\n", b"\r"))
                for at in range(0, len(content) - MAX_LINE_BYTES, MAX_LINE_BYTES)
            )

    def _start(self, size: int) -> bytes:
        try:
            with self._open() as stream:
                return stream.read(size)
        except OSError as error:
            if not self.place.is_local and not re.search("compress|zlib|bz2", str(error)):
                raise  # The store may answer next time.
            raise InputError(f"cannot be read: {error}") from None

    def _open(self) -> pa.NativeFile:
        return self.place.system.open_input_stream(self.place.path, compression="detect")
