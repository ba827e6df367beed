"""Spark expressions that give a raw column its type, and say what is wrong with a value.

None of them raises on a bad value, whether ANSI mode is on or off.
"""

import re
from typing import NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

MAX_ID_LENGTH = 4096
NUMBER = r"^[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?$"

_FLOATS = (T.FloatType, T.DoubleType)


class Checked(NamedTuple):
    """A typed value, and its fault in words, which is null if it has none."""

    value: Column
    fault: Column


def grouped(decimal: str) -> str:
    """The pattern of a number whose thousands are set apart, such as 1,234.5."""
    groups = "[,' \u00a0\u202f]" if decimal == "." else "[.' \u00a0\u202f]"
    return rf"^[-+]?[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{3}})+(?:{re.escape(decimal)}[0-9]+)?$"


def common_type(first: T.DataType, second: T.DataType) -> T.DataType:
    """The type in which both ends of an edge are compared."""
    pair = (first, second)
    if first == second:
        return first
    if not all(isinstance(type, T.NumericType) for type in pair):
        return T.StringType()
    if all(isinstance(type, _FLOATS) for type in pair):
        return T.DoubleType()
    scales = [type.scale for type in pair if isinstance(type, T.DecimalType)]
    return T.DecimalType(38, max(scales)) if scales else T.LongType()


def identifier(raw: Column, given: T.DataType, wanted: T.DataType) -> Checked:
    """An id or a label."""
    fault = F.when(raw.isNull(), "is empty")
    if isinstance(given, _FLOATS):
        fault = fault.when(F.isnan(raw), "is empty")
        if not isinstance(wanted, _FLOATS):  # Whole numbers that once shared a column with a NaN.
            exact = 2.0 ** (53 if isinstance(given, T.DoubleType) else 24)
            inexact = (raw != F.rint(raw)) | (F.abs(raw) >= exact)
            fault = fault.when(inexact, "is a float that stands for no one whole number")
            raw = F.when(fault.isNull(), raw.cast(T.LongType()))
    elif isinstance(given, T.StringType | T.BinaryType):
        text = raw.cast(T.StringType())
        too_long = f"is over the limit of {MAX_ID_LENGTH} characters"
        fault = fault.when(F.trim(text) == "", "is empty")
        fault = fault.when(F.length(raw) > MAX_ID_LENGTH, too_long)
        if isinstance(given, T.StringType):
            fault = fault.when(text.contains("\x1f"), "holds the control character U+001F")
    return Checked(raw.cast(wanted), fault)


def number(raw: Column, given: T.DataType, column: str, decimal: str | None) -> Checked:
    """A weight, which is not negative; a rating; or a probability."""
    if isinstance(given, T.NumericType | T.BooleanType):
        value = raw.cast(T.DoubleType())
        fault = F.when(raw.isNull(), "is empty").when(F.isnan(value), "is NaN")
    else:
        text = F.trim(raw.cast(T.StringType()))
        value = _parse(text, decimal)
        hint = "is not a number; check `decimal`, the mark before a fraction"
        fault = F.when(text.isNull() | (text == ""), "is empty").when(
            value.isNull(), F.when(text.rlike("^[0-9.,]+$"), hint).otherwise("is not a number")
        )
    fault = fault.when(F.abs(value) == float("inf"), "is infinite")
    if column == "weight":
        fault = fault.when(value < 0, "is negative")
    elif column != "rating":
        fault = fault.when(~value.between(0, 1), "is not between 0 and 1")
    return Checked(value + 0.0, fault)  # Adding zero turns -0.0 into 0.0.


def _parse(text: Column, decimal: str | None) -> Column:
    if decimal:
        digits = F.regexp_replace(text, f"[^-+0-9{decimal}]", "")
        text = F.when(text.rlike(grouped(decimal)), digits).otherwise(text)
    if decimal == ",":
        text = F.translate(text, ",.", ".,")
    return F.when(text.rlike(NUMBER), text.cast(T.DoubleType()))
