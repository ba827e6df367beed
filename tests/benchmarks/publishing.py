"""The whole of the publishing trials, of which the tests run a part."""

import uuid

from tests.benchmarks.harness import report, run_parts, scratch
from tests.outputs import Site, local_site
from tests.publishing import fail_at_every_call, pause_at_every_call
from tests.readers import by_delta, by_duckdb, by_glob, by_latest, race
from tests.services import object_store


def kills():
    _faults("kill")


def errors():
    _faults("error")


def _faults(kind):
    """How often a fault left the old date and the new, and how many distinct states there were."""
    with scratch() as folder:
        report("local disk", kind, dict(fail_at_every_call(local_site(folder), kind)))
    with scratch() as folder, object_store(folder) as store:
        report("S3", kind, dict(fail_at_every_call(_on_s3(folder, store), kind)))


def pauses():
    """A run loses its lease at each call in turn."""
    for is_first in (False, True):
        with scratch() as folder, object_store(folder) as store:
            outcomes = pause_at_every_call(_on_s3(folder, store), is_first)
        report("a first publication" if is_first else "a rerun", outcomes.total(), "pauses")


def readers():
    with scratch() as folder:
        for name, counts in race(folder, [by_latest, by_glob, by_duckdb, by_delta], 200).items():
            report(name, counts)


def _on_s3(folder, store):
    return Site(folder, f"s3a://amble/{uuid.uuid4().hex}", store)


if __name__ == "__main__":
    run_parts(kills, errors, pauses, readers)
