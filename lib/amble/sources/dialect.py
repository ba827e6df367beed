"""How delimited text splits into rows and fields.

Spark's CSV reader cannot split on runs of spaces, and takes an unclosed quote without a word. So
RFC 4180's grammar is stated here once, in patterns that Python and the JVM read alike.
"""

import re
from dataclasses import dataclass

QUOTED = r'"(?:[^"]++|"")*+"'
COMMENT = r"^ *[#%]+(?: |$)"
SPACES = " \t\u00a0"

Rows = list[list[str]]


@dataclass(frozen=True)
class Dialect:
    """Fields that end at `separator`. A space stands for any run of spaces and tabs."""

    separator: str

    @property
    def _mark(self) -> str:
        """The separator, fit for a character class."""
        return r" \t" if self.separator == " " else f"\\u{ord(self.separator):04x}"

    @property
    def field(self) -> str:
        """Captures each field of a row that has been given a leading separator."""
        mark = self._mark
        if self.separator == " ":
            return rf"[{mark}]++({QUOTED}(?![^{mark}])|[^{mark}]++)"
        return rf"[{mark}]( *+{QUOTED} *+(?![^{mark}])|[^{mark}]*+)"

    @property
    def row(self) -> str:
        """Matches each row of a text, with the line breaks in its quoted fields."""
        ends = rf"{self._mark}\r\n"
        return rf"(?:(?<![^{ends}]) *+{QUOTED}(?= *(?![^{ends}]))|[^\r\n])++"

    @property
    def sound(self) -> str:
        """Matches a row whose quoted fields all end in a quote."""
        mark = self._mark
        field = rf'(?: *+{QUOTED} *(?![^{mark}])|(?! *")[^{mark}]*+)'
        return rf"^[{mark}]*+{field}(?:[{mark}]++{field})*+$"

    @property
    def blank(self) -> str:
        """Matches a row with no values."""
        return rf'^(?:[{self._mark}{SPACES}]|"")*+$'

    def rows(self, text: str) -> list[str]:
        """The rows that are not blank."""
        found = re.findall(self.row if '"' in text else r"[^\r\n]+", text)
        blank = re.compile(self.blank)
        return [row for row in found if not blank.match(row)]

    def split(self, row: str) -> list[str]:
        """A row's values, without the empty ones at its end."""
        values = [_unquote(field) for field in re.findall(self.field, self.separator + row)]
        while values and not values[-1]:
            values.pop()
        return values


def _unquote(field: str) -> str:
    field = field.strip(SPACES)
    if re.fullmatch(QUOTED, field):
        return field[1:-1].replace('""', '"').strip(SPACES)
    return field
