"""Failures while reading, put into one line that names the input."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException

from amble.errors import AmbleError, InputError, redact

# What a retry may cure. Any other failure to read is put down to the input or its settings.
_PASSING = re.compile(
    "OutOfMemory|No space left|ExecutorLost|FetchFailed|cancelled|shut down|stopped SparkContext|"
    "Timeout|timed out|Connection re|ConnectException|UnknownHost|Status Code: 5"
)


@contextmanager
def about(origin: str) -> Iterator[None]:
    """Name `origin` in an `InputError`, and turn Spark's traces into messages."""
    # Spark 4 also logs a query's failure, with its trace and the query's text.
    logs = [logging.getLogger(f"{api}QueryContextLogger") for api in ("SQL", "DataFrame")]
    states = [log.disabled for log in logs]
    try:
        for log in logs:
            log.disabled = True
        yield
    except InputError as error:
        raise InputError(redact(f"{origin}: {error}")) from None
    except (PySparkException, Py4JJavaError) as error:
        passing = not isinstance(error, AnalysisException) and _PASSING.search(str(error))
        failure = AmbleError if passing else InputError
        raise failure(redact(f"{origin}: {_cause(str(error))}")) from None
    finally:
        for log, state in zip(logs, states, strict=True):
            log.disabled = state


def _cause(trace: str) -> str:
    """The first line of the innermost failure."""
    if missing := re.search(r"Failed to find (?:the )?data source: ([\w.]*\w)", trace):
        return f"Spark has no format '{missing[1]}'; add its jar with spark.jars.packages"
    causes = re.findall(r"^(?:Caused by)?: [\w.$]+: (.+)", trace, re.MULTILINE)
    line = causes[-1] if causes else trace.strip().partition("\n")[0]
    return re.sub(r" ?SQLSTATE: \w+", "", line)[:500]
