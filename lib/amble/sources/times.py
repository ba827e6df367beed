"""Spark expressions that read a time in UTC, whatever the session's zone."""

import re

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from amble.sources.values import NUMBER, Checked

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = f"({_MONTHS.replace(' ', '|')})[a-z]*\\.?"
_CLOCK = r"[t ]\d\d?:\d\d:\d\d(?:\.\d+)?"

# Each step brings more spellings into the form `2024-01-31 13:45:00z`.
_RESPELLINGS = (
    (r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3"),
    (r"^(\d{4})[./](\d\d?)[./](\d\d?)", "$1-$2-$3"),
    (r"^(\d\d?)\.(\d\d?)\.(\d{4})", "$3-$2-$1"),
    (rf"^(\d\d?)[ -]{_MONTH}[ -](\d{{4}}),?", "$3-$2-$1"),
    (rf"^{_MONTH} (\d\d?),? (\d{{4}}),?", "$3-$1-$2"),
    (r"^[^t ]+(?:ct-\d\d?)?$", "$0 00:00"),
    (r"([t ]\d\d?:\d\d)(?![:\d])", "$1:00"),
    (rf"{_CLOCK}$", "$0z"),
)


def timestamp(raw: Column, given: T.DataType, date_format: str | None) -> Checked:
    """A time from a timestamp, a date, an epoch number or text."""
    text = F.trim(raw.cast(T.StringType()))
    if isinstance(given, T.TimestampType):
        value = raw
    elif date_format and isinstance(given, T.StringType | T.IntegralType):
        value = _formatted(text, date_format)
    else:
        is_day = text.rlike(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$")
        is_epoch = text.rlike(NUMBER) & ~is_day
        value = F.when(is_epoch, _epoch(text.cast(T.DoubleType()))).otherwise(_spelled(text))
    unclear = "is not a clear date; set `date_format`, such as dd/MM/yyyy"
    fault = F.when(text.isNull() | (text == ""), "is empty").when(value.isNull(), unclear)
    return Checked(value, fault)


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
    text = F.lower(text)
    for pattern, replacement in _RESPELLINGS:
        text = F.regexp_replace(text, pattern, replacement)
    for number, month in enumerate(_MONTHS.split(), 1):
        text = F.replace(text, F.lit(month), F.lit(str(number)))
    whole = r"^\d{4}-\d\d?-\d\d?" + _CLOCK + r" ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)$"
    return F.try_to_timestamp(F.upper(F.regexp_extract(text, whole, 0)))


def _formatted(text: Column, date_format: str) -> Column:
    if re.search("[VzOXxZ]", re.sub("'[^']*'", "", date_format)):
        return F.try_to_timestamp(text, F.lit(date_format))
    return F.try_to_timestamp(F.concat(text, F.lit(" Z")), F.lit(f"{date_format} X"))
