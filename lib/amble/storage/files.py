"""Single files that are written for the user."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from amble.errors import InputError


@contextlib.contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """A file that appears at `path` only once it is whole."""

    def refuse_if_taken() -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists already; choose another name, or give --overwrite")

    refuse_if_taken()
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}")
    draft = path.with_name(f".amble-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        refuse_if_taken()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
