"""Failures while reading, put into one line that names the input."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException

from amble.errors import AmbleError, InputError
from amble.redaction import redact

# What a retry may cure. Any other failure to read is put down to the input or its settings.
_PASSING = re.compile(
    "OutOfMemory|No space left|ExecutorLost|FetchFailed|cancelled|shut down|stopped SparkContext|"
    "Timeout|timed out|Connection re|ConnectException|UnknownHost|Status Code: 5"
)


@contextmanager
def about(origin: str) -> Iterator[None]:
    """Name `origin` in an `InputError`, and turn Spark's traces into messages."""
    logs = _query_logs()

    def silence(record: logging.LogRecord) -> bool:
        return False

    try:
        for log in logs:
            log.addFilter(silence)
        yield
    except InputError as error:
        raise InputError(redact(f"{origin}: {error}")) from None
    except (PySparkException, Py4JJavaError) as error:
        passing = not isinstance(error, AnalysisException) and _PASSING.search(str(error))
        failure = AmbleError if passing else InputError
        raise failure(redact(f"{origin}: {cause_of(error)}")) from None
    finally:
        for log in logs:
            log.removeFilter(silence)


def _query_logs() -> list[logging.Logger]:
    """Where Spark 4 logs a failed query, with its text and its trace."""
    try:
        from pyspark.logger import PySparkLogger
    except ImportError:
        return []
    return [PySparkLogger.getLogger(f"{api}QueryContextLogger") for api in ("SQL", "DataFrame")]


def cause_of(error: Exception) -> str:
    """The first line of the innermost failure."""
    trace = str(error)
    if missing := re.search(r"Failed to find (?:the )?data source: ([\w.]*\w)", trace):
        return f"Spark has no format '{missing[1]}'; add its jar with spark.jars.packages"
    if re.search("Malformed (CSV )?record", trace):  # Spark goes on to quote the whole row.
        return "Spark's reader met a malformed row; check `options`"
    causes = re.findall(r"^(?:Caused by)?: [\w.$]+: (.+)", trace, re.MULTILINE)
    causes += re.findall(r"^\w+Error: .+", trace, re.MULTILINE)  # From a function of the caller's.
    line = causes[-1] if causes else trace.strip().partition("\n")[0]
    return re.sub(r" ?SQLSTATE: \w+", "", line)[:500]
