"""An output folder with given tables, made without a run, and commands that read it."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner

from amble.cli import app
from amble.engine.parquet import to_lists

DATE = "2025-03-01"
AWKWARD = [
    "New York",
    "New_York",
    "New%20York",
    "tab\tand\nline",
    "猫\u00a0",
    "007",
    "</script><script>document.title='changed'</script>",
    "<img src=x onerror=\"document.title='changed'\">",
    "{{ 7 * 7 }}",
    "__proto__",
]


def embeddings(ids, vectors, **more):
    return {"id": ids, "embedding": to_lists(np.asarray(vectors, np.float32)), **more}


def publish(output, facts=None, metrics=None, **tables):
    """Each table is in three files. `facts` are by stage."""
    entries = {}
    for name, columns in tables.items():
        rows, files = pa.table(columns), [f"{name}/dt={DATE}/{at}.parquet" for at in range(3)]
        (output / files[0]).parent.mkdir(parents=True)
        for file, part in zip(files, np.array_split(np.arange(len(rows)), 3), strict=True):
            pq.write_table(rows.take(part), output / file)
        entries[name] = {"rows": len(rows), "files": files}
    stage = {"seconds": 1.5, "reused": False, "plan": None}
    manifest = {
        "format_version": 1,
        "amble_version": "0",
        "date": DATE,
        "run": "abc",
        "published_at": DATE,
        "settings": {"seed": 0},
        "stages": {n: stage | {"facts": f} for n, f in ({"read": {}} | (facts or {})).items()},
        "tables": entries,
        "metrics": metrics or {},
        "failed_checks": [],
    }
    records = output / "_amble" / "dates" / f"dt={DATE}"
    records.mkdir(parents=True)
    (records / "manifest.json").write_text(json.dumps(manifest))
    return output


def invoke(*words):
    """A command's standard output. Its errors are raised."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
