"""Spark expressions that read a time in UTC, whatever the session's zone."""

import re

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from amble.sources.values import NUMBER, Checked

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = r"[t ]\d\d?:\d\d:\d\d(?:\.\d+)?"
_ISO = rf"^\d{{4}}-\d\d?-\d\d?{_CLOCK}"

# Each step brings more spellings closer to the form `2024-01-31 13:45:00z`.
_RESPELLINGS = (
    (r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3"),
    (r"^(\d{4})[./](\d\d?)[./](\d\d?)", "$1-$2-$3"),
    (r"^(\d\d?)\.(\d\d?)\.(\d{4})", "$3-$2-$1"),
    (rf"^(\d\d?)[ -]{_MONTH}[ -](\d{{4}}),?", "$3-$2-$1"),
    (rf"^{_MONTH} (\d\d?),? (\d{{4}}),?", "$3-$1-$2"),
    *((month, str(number)) for number, month in enumerate(_MONTHS, 1)),
    (r"^[-\d]+$", "$0 00:00"),
    (r"[t ]\d\d?:\d\d(?![:\d])", "$0:00"),
    (rf"{_CLOCK}$", "$0z"),
)
_SPREADSHEET_1970 = 25_569


def timestamp(raw: Column, given: T.DataType, date_format: str | None) -> Checked:
    """A time from a timestamp, a date, an epoch number or text."""
    text = F.lower(F.trim(raw.cast(T.StringType())))
    count = F.when(text.rlike(NUMBER), text.cast(T.DoubleType()))
    fault = F.when(text.isNull() | (text == ""), "is empty")
    if isinstance(given, T.TimestampType):
        return Checked(raw, F.when(raw.isNull(), "is empty"))
    if date_format == "epoch":
        value = _epoch(count)
    elif date_format == "excel":
        value = _epoch(F.rint((count - _SPREADSHEET_1970) * 86_400))
    elif date_format and isinstance(given, T.StringType | T.IntegralType):
        value = _formatted(F.trim(raw.cast(T.StringType())), date_format)
    else:
        is_day = text.rlike(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$")
        value = F.when(count.isNotNull() & ~is_day, _epoch(count)).otherwise(_spelled(text))
        serial = "may count seconds or a spreadsheet's days; set `date_format` to epoch or excel"
        fault = fault.when(count.between(30_000, 60_000), serial)
    unclear = "is not a clear date; set `date_format`, such as dd/MM/yyyy"
    if date_format:
        unclear = f"does not fit `date_format`, {date_format}"
    return Checked(value, fault.when(value.isNull(), unclear))


def _epoch(count: Column) -> Column:
    """Seconds, or milli-, micro- or nanoseconds: the coarsest unit that ends before year 5138."""
    size = F.abs(count)
    micros = (
        F.when(size < 1e11, count * 1e6)
        .when(size < 1e14, count * 1e3)
        .when(size < 1e17, count)
        .when(size < 1e19, count / 1e3)
    )
    return F.timestamp_micros(F.rint(micros).cast(T.LongType()))


def _spelled(text: Column) -> Column:
    respelled = text
    for pattern, replacement in _RESPELLINGS:
        respelled = F.regexp_replace(respelled, pattern, replacement)
    zoned = F.regexp_extract(respelled, _ISO + r" ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)$", 0)
    usual = F.when(text.rlike(f"{_ISO}$"), F.concat(text, F.lit("z")))  # Spares twenty patterns.
    return F.try_to_timestamp(F.upper(usual.otherwise(zoned)))


def _formatted(text: Column, date_format: str) -> Column:
    if re.search("[VzOXxZ]", re.sub("'[^']*'", "", date_format)):
        return F.try_to_timestamp(text, F.lit(date_format))
    return F.try_to_timestamp(F.concat(text, F.lit(" Z")), F.lit(f"{date_format} X"))
