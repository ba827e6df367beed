import datetime
import gzip
import subprocess
import sys

import pytest

from amble.config.inputs import Source
from amble.errors import InputError
from amble.inputs import locate, needs_spark
from amble.inputs.input_file import MAX_LINE_BYTES


@pytest.fixture
def found(tmp_path):
    def found(files, path, **options):
        for name in files.split():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("" if "empty" in name else "1,2\n")
        source = Source(path=f"{tmp_path}/{path}", **options)
        names = locate(source, datetime.date(2024, 3, 1), {})
        return " ".join(name.removeprefix(f"{tmp_path}/") for name in names)

    return found


def test_a_folder_gives_its_data_files(found):
    files = "d/b.csv d/x=1/a.csv.gz d/empty.csv d/_SUCCESS d/.b.csv.crc d/_temporary/c.csv"
    assert found(files, "d") == "d/b.csv d/x=1/a.csv.gz"


def test_a_name_wins_over_its_reading_as_a_glob(found):
    assert found("a1/e.csv a2/e.csv a[1]/e.csv", "a[1]/e.csv") == "a[1]/e.csv"
    assert found("", "a?/*.csv") == "a1/e.csv a2/e.csv"
    assert found("", "a[1]/*.csv") == "a[1]/e.csv"


def test_a_window_ends_at_the_date(found):
    files = "dt=2024-02-28/e dt=2024-02-29/e dt=2024-03-01/e dt=2024-03-02/e"
    assert found(files, "dt={date}", days=2) == "dt=2024-02-29/e dt=2024-03-01/e"
    with pytest.raises(InputError, match="day 2024-02-27 of the 4-day window"):
        found("", "dt={date}", days=4)


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ("", "e.csv", "e.csv does not exist"),
        ("e.txt", "*.csv", "does not exist"),
        ("d/_SUCCESS d/empty.csv", "d", "d is empty"),
        ("d/README.md d/e.csv", "d", "both .csv and .md"),
        ("t/_delta_log/0.json t/x=1/a.parquet", "t", "format: delta"),
        ("t/_delta_log/0.json t/x=1/a.parquet", "t/x=1/*.parquet", "format: delta"),
        ("t/metadata/v1.metadata.json t/data/a.parquet", "t", "format: iceberg"),
        ("t/metadata/v1.metadata.json t/data/a.parquet", "t/data", "format: iceberg"),
    ],
)
def test_refusals(found, files, path, message):
    with pytest.raises(InputError, match=message):
        found(files, path)


def test_a_table_format_gets_its_folder(found):
    assert found("t/_delta_log/0.json t/a.parquet", "t", format="Delta") == "t"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"path": ""},
        {"path": "a", "sql": "b"},
        {"path": "a", "data": [(1, 2)]},
        {"path": "a", "days": 2},
        {"path": "a", "date_format": "%d/%m/%Y"},
        {"path": "a", "separator": "ab"},
    ],
)
def test_unsound_settings_are_refused(settings):
    with pytest.raises(InputError):
        Source.parse(settings)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("e.csv", "a,b\né,c\n".encode("latin-1"), "row 2 is not UTF-8"),
        ("e.csv", "a,b\n".encode("utf-16"), "row 1 is not UTF-8"),
        ("e.csv.gz", b"a,b\nb,c\n", "cannot be read"),
        ("e.csv.gz", gzip.compress(b"a" * (MAX_LINE_BYTES + 1), 1), "limit of 16 MiB"),
    ],
    ids=["latin", "utf-16", "not gzip", "endless line"],
)
def test_unreadable_text_is_refused(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name=name)


@pytest.mark.parametrize("name", ["_e.csv", ".e.csv", "12:30.csv"])
def test_a_file_may_have_any_name(load, name):
    assert load("1,2\n", name=name).rows == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"path": "e.csv"}, False),
        ({"path": "s3a://lake/e", "format": "ORC"}, False),
        ({"data": [(1, 2)]}, False),
        ({"path": "e.csv", "options": {"encoding": "ISO-8859-1"}}, True),
        ({"path": "lake/e", "format": "delta"}, True),
        ({"table": "e"}, True),
        ({"sql": "select 1, 2"}, True),
        ({"format": "jdbc", "options": {"dbtable": "e"}}, True),
    ],
)
def test_which_sources_need_spark(settings, expected):
    assert needs_spark(Source.parse(settings)) is expected


@pytest.mark.slow
def test_a_plain_file_is_read_without_spark_or_pandas(tmp_path):
    (tmp_path / "e.csv").write_text("src,dst,weight,date\n1,2,0.5,31 Jan 2024\n")
    code = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in ("pyspark", "pandas", "networkx"):
            raise ImportError(name)

sys.meta_path.insert(0, Absent())
from amble.config.inputs import Source
from amble.inputs import read
from amble.storage import Folder
from amble.engine import Worker
assert read(Worker(Folder.at("work")), Source(path="e.csv"), "edges").rows == 1
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
