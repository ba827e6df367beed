"""One file of an input: its format, its first lines, and the spans into which it is cut."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import pyarrow as pa

from amble.errors import InputError
from amble.inputs.raw import Part, RawRows
from amble.redaction import redact
from amble.storage.folder import Folder

MAX_LINE_BYTES = 16 << 20
HEAD_BYTES = 256 << 10
PART_BYTES = 32 << 20
LONG_LINE = f"it has a line over the limit of {MAX_LINE_BYTES >> 20} MiB"

_COMPRESSED = r"\.(gz|bz2|zst|lz4)$"
_SUFFIXES = {"jsonl": "json", "ndjson": "json", "json": "json", "adjlist": "adjlist"}

Found = TypeVar("Found")


@contextmanager
def about(origin: str) -> Iterator[None]:
    """Name `origin` at the start of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(redact(f"{origin}: {error}")) from None


@dataclass(frozen=True)
class InputFile:
    """A file, which may be compressed. `name` is its local path or its URI."""

    name: str
    place: Folder
    size: int

    @property
    def is_compressed(self) -> bool:
        return bool(re.search(_COMPRESSED, self.name))

    def format(self) -> str:
        """The format, by the file's first bytes or else its name."""
        start = self.start(64).removeprefix(codecs.BOM_UTF8)
        suffix = re.sub(_COMPRESSED, "", self.name).rpartition(".")[2].lower()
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
            start = self.start(size)
            end = len(start) if len(start) < size else max(map(start.rfind, (b"\n", b"\r"))) + 1
            if end or not start:
                break
        else:
            raise InputError(LONG_LINE)
        try:
            text = start[:end].decode("utf-8-sig")
        except UnicodeDecodeError as error:
            text = start[: error.start].decode(errors="ignore") + "\0"
        if "\0" in text:
            row = text.count("\n", 0, text.index("\0")) + 1
            raise InputError(f"row {row} is not UTF-8 text; save the file as UTF-8")
        return text

    def start(self, size: int) -> bytes:
        """The first `size` bytes, decompressed."""
        with self.reading(), self.stream() as stream:
            return stream.read(size)

    def stream(self) -> pa.NativeFile:
        """The whole content, decompressed."""
        return self.place.system.open_input_stream(self.place.path, compression="detect")

    def open(self) -> pa.NativeFile:
        """The stored bytes, for reading at any position."""
        return self.place.system.open_input_file(self.place.path)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure that lies in the file into an `InputError`."""
        try:
            yield
        except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            damaged = not isinstance(error, OSError) or re.search(
                "compress|zlib|bz2|corrupt|thrift", str(error), re.IGNORECASE
            )
            if not (damaged or self.place.is_local):
                raise  # The store may answer next time.
            raise InputError(f"cannot be read: {error}") from None

    def parts(self, parse: "Parser", whole: bool = False) -> list[Part]:
        """The file in parts that `parse` reads, or in one part if it must be read `whole`."""
        count = 1 if whole or self.is_compressed else max(1, round(self.size / PART_BYTES))
        return [
            Part(partial(_parsed, parse, Span(self, index, count)), self.name, self.size // count)
            for index in range(count)
        ]


class Span(NamedTuple):
    """The share of a file at `place`, from 0, among a `total` of equal shares."""

    file: InputFile
    place: int
    total: int

    def share_of(self, size: int) -> range:
        """This span's share of the file's `size` bytes, row groups or stripes."""
        return range(size * self.place // self.total, size * (self.place + 1) // self.total)


Parser = Callable[[Span], Iterator[RawRows]]


def inspect_each(files: Sequence[InputFile], inspect: Callable[[InputFile], Found]) -> list[Found]:
    """`inspect(file)` for each file, several at once since an object store is slow to answer."""

    def named(file: InputFile) -> Found:
        with about(file.name), file.reading():
            return inspect(file)

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(named, files))


def _parsed(parse: Parser, span: Span) -> Iterator[RawRows]:
    with about(span.file.name), span.file.reading():
        yield from parse(span)
