"""Read a column of times in UTC, from timestamps, dates, epoch numbers or text."""

import contextlib
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from amble.inputs.column_types import UTC_TIME, converted
from amble.inputs.date_patterns import MONTH_NAME, MONTHS, OFFSET, expression_of
from amble.inputs.raw import Fault, mask
from amble.inputs.values import EMPTY, Checked, parse_numbers, trimmed_text

_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_CLOCK = (
    r"(?:[t ](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d+))?)?"
    r"(?: ?(?P<zone>z|utc|gmt|[-+]\d\d:?(?:\d\d)?))?)?"
)
# The spellings that can be read in only one way.
_CLEAR = (
    rf"{_YEAR}[-./]{_MONTH}[-./]{_DAY}{_CLOCK}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_DAY}\.{_MONTH}\.{_YEAR}{_CLOCK}",
    rf"{_DAY}[ -]{MONTH_NAME}\.?[ -]{_YEAR},?{_CLOCK}",
    rf"{MONTH_NAME}\.? {_DAY},? {_YEAR},?{_CLOCK}",
)
_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?)?$"
_COMPACT_DAY = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$"
# Hours from UTC, for the common abbreviations that are not the name of a zone.
_ABBREVIATIONS = {"PST": -8, "PDT": -7, "MDT": -6, "CST": -6, "CDT": -5, "EDT": -4, "BST": 1}
_ABBREVIATIONS |= {"WEST": 1, "CEST": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10}
_SPREADSHEET_1970 = 25_569
_NO_TIME = np.datetime64("NaT", "us")


def check_times(given: pa.Array, date_format: str | None) -> Checked:
    """Times, which are null where they cannot be read."""
    if types.is_timestamp(given.type) or types.is_date(given.type):
        return Checked(converted(given, UTC_TIME), [Fault(mask(given.is_null()), EMPTY)])
    texts = trimmed_text(given)
    faults = [Fault(mask(pc.equal(texts, "")), EMPTY)]
    if date_format == "epoch":
        times = _from_epoch(parse_numbers(texts))
    elif date_format == "excel":
        times = _from_epoch(np.rint((parse_numbers(texts) - _SPREADSHEET_1970) * 86_400))
    elif date_format and (types.is_string(given.type) or types.is_integer(given.type)):
        times = _from_text(texts, expression_of(date_format))
    else:
        counts = parse_numbers(texts)
        times, spelled = _from_epoch(counts), np.isnan(counts)
        if ((counts > 1.9e7) & (counts < 2.1e7)).any():
            spelled |= mask(pc.match_substring_regex(texts, _COMPACT_DAY))
        times[spelled] = _from_clear_text(texts.filter(spelled))
        serial = "may count seconds or a spreadsheet's days; set `date_format` to epoch or excel"
        faults.append(Fault((counts >= 30_000) & (counts <= 60_000), serial))
    unclear = "is not a clear date; set `date_format`, such as dd/MM/yyyy"
    if date_format:
        unclear = f"does not fit `date_format`, {date_format}"
    return Checked(pa.array(times).cast(UTC_TIME), [*faults, Fault(np.isnat(times), unclear)])


def _from_epoch(counts: np.ndarray) -> np.ndarray:
    """Seconds, or milli-, micro- or nanoseconds: the coarsest unit that ends before year 5138."""
    sizes = np.abs(counts)
    known = sizes < 1e19
    counts = np.where(known, counts, 0)
    micros = np.select(
        [sizes < 1e11, sizes < 1e14, sizes < 1e17],
        [counts * 1e6, counts * 1e3, counts],
        counts / 1e3,
    )
    return np.where(known, np.rint(micros).astype(np.int64).view("M8[us]"), _NO_TIME)


def _from_clear_text(texts: pa.Array) -> np.ndarray:
    if pc.all(pc.match_substring_regex(texts, _ISO), min_count=0).as_py():
        with contextlib.suppress(pa.ArrowInvalid):  # The usual case, which Arrow reads far faster.
            return pc.ascii_rtrim(texts, "Z").cast(pa.timestamp("us")).to_numpy()
    times = np.full(len(texts), _NO_TIME)
    for expression in _CLEAR:
        if (unread := np.isnat(times)).any():
            times[unread] = _from_text(texts.filter(unread), expression)
    return times


def _from_text(texts: pa.Array, expression: str) -> np.ndarray:
    """The times of the texts that match `expression`, which is as `date_patterns` makes them."""
    times = np.full(len(texts), _NO_TIME)
    found = pc.extract_regex(texts, f"(?i)^(?P<whole>{expression})$")
    matched = found.drop_null()
    fields = {group.name: matched.field(group.name) for group in matched.type}

    def number(name: str, default: int = 0) -> np.ndarray:
        if name not in fields:
            return np.full(len(matched), default)
        digits = pc.if_else(pc.equal(fields[name], ""), str(default), fields[name])
        return digits.cast(pa.int64()).to_numpy()

    years = number("short_year") + 2000 if "short_year" in fields else number("year", 1970)
    months, hours = number("month", 1), number("hour") + number("hour_of_24") % 24
    if "month_name" in fields:
        places = pc.index_in(pc.ascii_lower(fields["month_name"]), pa.array(MONTHS))
        months = places.fill_null(0).to_numpy() + 1
    hours += number("hour_of_12") % 12
    if "half" in fields and "hour_of_12" in fields:
        hours += 12 * mask(pc.equal(pc.ascii_lower(fields["half"]), "pm"))
    if "fraction" in fields:
        micros = pc.utf8_slice_codeunits(pc.ascii_rpad(fields["fraction"], 6, "0"), 0, 6)
        fields["fraction"] = micros
    month = ((years - 1970) * 12 + months - 1).astype("M8[M]")
    day = month.astype("M8[D]") + (number("day", 1) - 1)
    minutes, seconds = number("minute"), number("second")
    real = (months >= 1) & (months <= 12) & (day.astype("M8[M]") == month)
    day += number("day_of_year", 1) - 1
    real &= (day.astype("M8[Y]") == month.astype("M8[Y]")) & (minutes < 60) & (seconds < 60)
    real &= (hours < 24) & (number("hour_of_12") <= 12) & (number("hour_of_24") <= 24)
    clock = ((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + number("fraction")
    local = np.where(real, day.astype("M8[us]") + clock, _NO_TIME)
    for zone in fields["zone"].unique().to_pylist() if "zone" in fields else ():
        rows = mask(pc.equal(fields["zone"], zone))
        local[rows] = _in_utc(local[rows], zone)
    times[mask(found.is_valid())] = local
    return times


def _in_utc(local: np.ndarray, zone: str) -> np.ndarray:
    """Times on the clocks of a zone, which is an offset, an abbreviation or an IANA name."""
    if found := re.fullmatch(f"(?i)(?:z|utc?|gmt)?({OFFSET})?", zone):
        sign, digits = (found[1] or "+0")[0], (found[1] or "+0")[1:].replace(":", "")
        digits = digits.zfill(len(digits) + len(digits) % 2).ljust(6, "0")
        seconds = int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])
        offset = np.timedelta64(-seconds if sign == "-" else seconds, "s")
        return local - offset if seconds <= 18 * 3600 else np.full_like(local, _NO_TIME)
    if zone.upper() in _ABBREVIATIONS:
        return local - np.timedelta64(_ABBREVIATIONS[zone.upper()], "h")
    try:
        zoned = pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="latest")
    except pa.ArrowInvalid:
        return np.full_like(local, _NO_TIME)
    return zoned.to_numpy(zero_copy_only=False)
