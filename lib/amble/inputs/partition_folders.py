"""The columns that folders named `column=value` add to the files inside them."""

import contextlib
import re
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa

from amble.inputs.input_file import InputFile
from amble.inputs.values import NUMBER

_NULL = "__HIVE_DEFAULT_PARTITION__"
# The types that Spark tries, each for the values that have its form.
_TYPES = (
    (r"-?\d+", pa.int32()),
    (r"-?\d+", pa.int64()),
    (r"-?\d+", pa.decimal128(38, 0)),
    (NUMBER, pa.float64()),
    (r"\d{4}-\d\d-\d\d", pa.date32()),
)


def is_partitioned(files: Sequence[InputFile], root: str) -> bool:
    """Whether every file is in a `column=value` folder that is directly inside `root`."""
    return all(
        file.name.startswith(f"{root}/") and "=" in "".join(_folders(file, root)[:1])
        for file in files
    )


def partition_columns(files: Sequence[InputFile], root: str) -> dict[str, pa.Array]:
    """By column, its value for each file, in the narrowest type that holds them all."""
    if not is_partitioned(files, root):
        return {}
    splits = ([name.partition("=") for name in _folders(file, root)] for file in files)
    found = [{unquote(key): unquote(v) for key, sign, v in split if sign} for split in splits]
    names = dict.fromkeys(name for values in found for name in values)
    return {name: _typed([values.get(name, _NULL) for values in found]) for name in names}


def _folders(file: InputFile, root: str) -> list[str]:
    return file.name.removeprefix(f"{root}/").split("/")[:-1]


def _typed(values: list[str]) -> pa.Array:
    texts = pa.array([None if value == _NULL else value for value in values], pa.string())
    for form, candidate in _TYPES:
        if all(re.fullmatch(form, value) for value in set(values) - {_NULL}):
            with contextlib.suppress(pa.ArrowInvalid):
                return texts.cast(candidate)
    return texts
