"""Keep passwords and keys out of stored text and out of messages.

No list of the names of secrets can be complete. So a setting that amble only passes on, such as a
reader's option, a Spark property or a query, counts as secret unless it is known to be harmless.
"""

import json
import re
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any

HIDDEN = "***"

_PASSED_ON = ("options", "conf", "resources")  # The sections whose keys the user chooses.
_HARMLESS_NAME = re.compile(
    r"""header|sep|delimiter|quote|escape|comment|encoding|charset|mode|lineSep|compression|locale
    |(null|nan|empty)Value|(date|timestamp|timestampNTZ)Format|timeZone|basePath|pathGlobFilter
    |(version|timestamp)AsOf|driver|partitionColumn|(lower|upper)Bound|numPartitions|fetchsize
    |spark\.(master|app\.name|log\.level|submit\.(deployMode|pyFiles)|jars(\.packages|\.ivy)?|files
        |archives|local\.dir|cores\.max|default\.parallelism|task\.cpus|serializer|eventLog\.dir
        |pyspark\.(driver\.)?python|driver\.(host|bindAddress|port|maxResultSize)
        |(driver|executor)\.(cores|instances|extraClassPath|(pyspark\.)?memory(Overhead(Factor)?)?)
        |dynamicAllocation\.\w+|yarn\.(queue|maxAppAttempts)
        |kubernetes\.(namespace|container\.image|file\.upload\.path)
        |sql\.(extensions|shuffle\.partitions|session\.timeZone|warehouse\.dir
            |catalog\.\w+(\.type|\.warehouse)?)
        |hadoop\.fs\.s3a\.(bucket\..+\.)?(endpoint(\.region)?|aws\.credentials\.provider
            |encryption\.algorithm))""",
    re.IGNORECASE | re.VERBOSE,
)
# A user and password may hold `@` and `/`. Azure's `container@account` is neither.
_USER_INFO = re.compile(
    r"(?<=://)[^/\s@:]*:(?!\d+(?:[/;?]|\s|$))\S*(?=@)"
    r"|(?<!abfs://)(?<!wasb://)(?<!abfss://)(?<!wasbs://)(?<=://)[^/\s]+(?=@)"
)
_URL_PARAMETERS = re.compile(r"(://[^?;\s]*[?;])([^/\s=]*=\S*)")
_JDBC_ADDRESS = re.compile(r"(jdbc:\w+:)(\S+)")
# For secrets that come from elsewhere, such as the caller's session. A folder's name is not one.
_NAMED_SECRET = re.compile(
    r"""(?<![\w./-])([\w.-]{0,200}(?:password|secret|token|\.key)=|bearer\ )
        (?:'[^']*'|"[^"]*"|\{[^}]*\}|[^\s&]+)""",
    re.IGNORECASE | re.VERBOSE,
)
# The parts of a secret value that a message may quote alone.
_PARTS = (
    r"[^\r\n]+",
    r"=\{([^}]*)\}",
    r"=([^;&]+)",
    r"=([^;&\s]+)",
    r"://([^/@:]+)@",
    r"://[^/@:]*:(.+)@",
    r":\w+/(.+)@",
    r"'([^']+)'",
    r'"([^"]+)"',
    r"(?i)(?:bearer|basic) (\S+)",
)
_LEAST_LENGTH = 4  # Hiding a shorter value would garble messages, and so give it away.

_known: set[str] = set()


def redact_values(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as they may be stored: every value that is not known to be harmless is hidden."""
    return {name: _stored(name, value, passed_on=False) for name, value in settings.items()}


def is_harmless(name: str, value: str) -> bool:
    """Whether a Spark property or a reader's option may be shown whole."""
    return _stored(name, value, passed_on=True) == value


def remember_secrets(settings: Mapping[str, Any]) -> set[str]:
    """Have `redact` hide the secret values of these settings from now on, and return them."""
    pairs = list(zip(_texts(settings), _texts(redact_values(settings)), strict=True))
    shown = "\n".join(stored for _, stored in pairs)
    secrets = {
        spelling
        for value, stored in pairs
        if value != stored
        for part in _with_parts(_with_parts({value}))  # Such as a password in a URL in a query.
        for spelling in _spellings(part.strip())
        # What is also part of a harmless setting, such as a path, stays readable.
        if len(spelling) >= _LEAST_LENGTH and spelling not in shown and not _is_flag(spelling)
    }
    _known.update(secrets)
    return secrets


def redact(text: str) -> str:
    """A message without the remembered secrets, and without the credentials of any URL."""
    for secret in sorted(_known, key=len, reverse=True):
        if secret in text:
            # A short secret may be the middle of an innocent word.
            edge = r"(?<![^\W_]){}(?![^\W_])" if len(secret) < 8 else "{}"
            text = re.sub(edge.format(re.escape(secret)), HIDDEN, text)
    return _NAMED_SECRET.sub(rf"\1{HIDDEN}", _without_credentials(text))


def _stored(name: str, value: Any, passed_on: bool) -> Any:
    if isinstance(value, Mapping):
        passed_on = passed_on or name in _PASSED_ON
        return {key: _stored(key, item, passed_on) for key, item in value.items()}
    if isinstance(value, list):
        return [_stored(name, item, passed_on) for item in value]
    if not isinstance(value, str) or not value or _is_flag(value):
        return value
    if name == "dbtable" and re.fullmatch(r"[\w.]+", value):  # It may also hold a query.
        return value
    if name == "sql" or (passed_on and not _HARMLESS_NAME.fullmatch(name)):
        return HIDDEN
    # A value is one address, so unlike a word of a message it does not end at a space.
    return _without_credentials(value.replace(" ", "\0")).replace("\0", " ")


def _without_credentials(text: str) -> str:
    text = _USER_INFO.sub(HIDDEN, _JDBC_ADDRESS.sub(rf"\1{HIDDEN}", text))
    return _URL_PARAMETERS.sub(rf"\1{HIDDEN}", text)


def _is_flag(value: str) -> bool:
    return value.lower() in ("true", "false")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _with_parts(values: set[str]) -> set[str]:
    return values | {part for text in values for form in _PARTS for part in re.findall(form, text)}


def _spellings(value: str) -> set[str]:
    """The value as it is, and as a URL, JSON or Python would quote it."""
    url_forms = urllib.parse.unquote(value), urllib.parse.quote(value, safe="")
    return {value, *url_forms, json.dumps(value)[1:-1], repr(value)[1:-1]}
