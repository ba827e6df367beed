"""Text files as rows of text, which every text format starts from."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from amble.errors import InputError
from amble.sources.head import MAX_LINE_BYTES, File

MAX_MULTILINE_BYTES = 128 * 2**20


def read_lines(spark: SparkSession, files: Sequence[File], row: str | None = None) -> DataFrame:
    """The `text` and `file` of each line or, given the pattern of a `row`, of each match."""
    for file in files:
        if file.has_huge_line():
            raise InputError(f"{file.name} has a line over the limit of {MAX_LINE_BYTES >> 20} MiB")
    uris = [file.place.pattern for file in files]
    frame = spark.read.text(uris, wholetext=row is not None, recursiveFileLookup=True)
    text = F.col("value")
    if row is not None:
        for file in files:
            _refuse_if_large(file)
        unmarked = F.regexp_replace(text, "^\ufeff", "")
        text = F.explode(F.regexp_extract_all(unmarked, F.lit(row), 0))
    return frame.select(text.alias("text"), F.col("_metadata.file_path").alias("file"))


def line_fault() -> Column:
    """What can be wrong with a line in any format. More cases may be added with `when`."""
    text = F.col("text")
    too_long = f"the row is over the limit of {MAX_LINE_BYTES >> 20} MiB for a line"
    # A pattern sees the decoded text, in which U+FFFD stands for bytes that are not UTF-8.
    undecodable = text.rlike("\ufffd") & ~text.contains("\ufffd")
    return F.when(F.octet_length(text) > MAX_LINE_BYTES, too_long).when(
        undecodable, "the row is not UTF-8 text"
    )


def _refuse_if_large(file: File) -> None:
    if file.is_longer_than(MAX_MULTILINE_BYTES):
        raise InputError(
            f"{file.name} has line breaks inside fields and is over the limit of "
            f"{MAX_MULTILINE_BYTES >> 20} MiB for such a file; split it, or leave it to Spark's "
            "own reader with `options: {multiLine: true}`"
        )
