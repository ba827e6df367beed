"""The date of a run."""

import datetime

from amble.errors import InputError


def parse_date(date: datetime.date | str | None) -> datetime.date:
    """Today in UTC, unless one is given."""
    if date is None:
        date = datetime.datetime.now(datetime.UTC)
    if isinstance(date, datetime.date):
        return datetime.date(date.year, date.month, date.day)
    try:
        return datetime.date.fromisoformat(date)
    except ValueError:
        raise InputError(f"the date must be a real one, as YYYY-MM-DD, not '{date}'") from None
