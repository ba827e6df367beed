"""Keep passwords and keys out of messages, logs and manifests."""

import re
from typing import Any

_USER_INFO = re.compile(
    r"(?<=://)(?:[^/\s@:]+:[^\s@]+)(?=@)|(?:(?<=http://)|(?<=https://))[^/\s@]+(?=@)"
    r"|(?<=:thin:)[^\s@]+(?=@)"
)
_SECRET_NAME = (
    r"(?:password|passwd|pwd|secret|token|credential|signature|authorization|(?:api|access|account)"
    r"key|(?<![a-z])(?:sig|pass)\b|[._-]key\b)"
)
# A name and a colon alone are no secret: `tokens.csv: row 3` is a message about a file.
_NAMED_SECRET = re.compile(
    rf"""({_SECRET_NAME}[\w.-]{{0,80}}(?:\s*=\s*|['"]:\s*|\s+(?='))|{_SECRET_NAME}:\ |bearer\ )
        (?:'[^']*'|"[^"]*"|(?:bearer\ |basic\ )?[^\s&]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def redact(text: str) -> str:
    """Hide the passwords in URLs and the values of settings that are named like secrets."""
    return _NAMED_SECRET.sub(r"\1***", _USER_INFO.sub("***", text))


def redact_values(value: Any, key: str = "") -> Any:
    """`redact` for nested settings, where a secret may be known only by its key."""
    if isinstance(value, dict):
        return {name: redact_values(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [redact_values(item, key) for item in value]
    if isinstance(value, str):
        return "***" if re.search(f"{_SECRET_NAME}|^key$", key, re.IGNORECASE) else redact(value)
    return value
