import pandas as pd
import pytest
from pyspark.errors import AnalysisException

from amble.errors import InputError
from tests.sources.contents import frame_of, rows_of


def test_parquet_ids_keep_their_type(spark, load, tmp_path):
    ids = [2147483648, 9007199254740992, 9007199254740993, -1]
    pd.DataFrame({"Source": ids, "Target": ids[::-1]}).to_parquet(tmp_path / "e [1].parquet")
    snapshot = load(path=tmp_path / "e [1].parquet")
    assert rows_of(snapshot) == sorted(zip(ids, ids[::-1], [1] * 4, strict=True))
    assert frame_of(snapshot, spark).dtypes[:2] == [("src", "bigint"), ("dst", "bigint")]


def test_a_bad_parquet_row_is_numbered(load, tmp_path):
    pd.DataFrame({"src": 1, "dst": 2, "weight": [1, None]}).to_parquet(tmp_path / "e.parquet")
    with pytest.raises(InputError, match=r"e\.parquet, row 2: column 'weight' is empty"):
        load(path=tmp_path / "e.parquet")


def test_partition_folders_hold_a_column(load, tmp_path):
    seeds = pd.DataFrame({"id": [1, 2], "label": ["x", "y"]})
    seeds.to_parquet(tmp_path / "seeds", partition_cols=["label"])
    assert rows_of(load(path=tmp_path / "seeds", kind="seeds")) == [(1, "x", 1), (2, "y", 1)]


@pytest.mark.parametrize(
    ("ends", "expected"),
    [("1 src, 2L dst", (1, 2)), ("1 src, '07' dst", ("1", "07")), ("1 src, 2D dst", (1, 2))],
)
def test_both_ends_get_one_type(load, ends, expected):
    (row,) = rows_of(load(sql=f"select {ends}"))
    assert repr(row[:2]) == repr(expected)


def test_a_query_is_evaluated_once(spark, load):
    weight = "if(reflect('java.lang.Math', 'random') < 0.5, -1, 1) weight"
    snapshot = load(
        sql=f"select id src, '{{date}}' dst, {weight} from range(1000)", max_bad_share=1
    )
    assert {row[1:] for row in rows_of(snapshot)} == {("2024-06-30", 1)}
    assert len(rows_of(snapshot)) == snapshot.rows == 1000 - snapshot.rejects(spark).count()


def test_a_catalog_table(spark, load):
    spark.sql("select 1 `geo.a`, 2 payee, array(1) more").createOrReplaceTempView("payments")
    snapshot = load(table="payments", columns={"src": "geo.a", "dst": "payee"})
    assert rows_of(snapshot) == [(1, 2, 1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": "absent"}, "`absent` cannot be found"),
        ({"sql": "selec 1"}, "Syntax error"),
        ({"sql": "select 1 src, 2 dst where false"}, "there are no rows"),
        ({"sql": "select array(1) src, 2 dst"}, "'src' is array<int>"),
        ({"sql": "select 1 src, 2.5D dst"}, "no one whole number"),
        ({"sql": "select 1 src, 2 dst, double('nan') weight"}, "is NaN"),
        ({"sql": "select null src, null dst"}, "is empty"),
        ({"content": "a,b", "format": "parquet"}, "not a whole Parquet file"),
        ({"content": "a,b", "format": "nosuch"}, "no format 'nosuch'"),
        ({"sql": "select 1 src, string(raise_error('password=hunter2')) dst"}, r"password=\*\*\*"),
    ],
)
def test_a_mistake_is_explained_without_a_trace(load, capfd, settings, message):
    with pytest.raises(InputError, match=message) as caught:
        load(**settings)
    shown = str(caught.value) + capfd.readouterr().err
    assert "org.apache" not in shown
    assert "hunter2" not in shown


def test_sparks_own_errors_are_as_before(spark, load):
    load(sql="select 1 src, 2 dst")
    with pytest.raises(AnalysisException):
        spark.sql("select absent")


@pytest.mark.parametrize(
    "statement",
    [
        "drop view kept",
        "/* select */ drop view kept;",
        "select 1 src, 2 dst; drop view kept",
        "begin drop view kept; select 1 src, 2 dst; end",
        "execute immediate 'drop view kept'",
        "set amble.changed = 1",
        "reset",
        "with t as (select 1) insert overwrite directory '{folder}' using csv select * from t",
        "from kept insert overwrite directory '{folder}' using csv select src",
    ],
)
def test_only_a_query_runs(spark, load, tmp_path, statement):
    spark.sql("select 1 src, 2 dst").createOrReplaceTempView("kept")
    settings = spark.sql("set").collect()
    with pytest.raises(InputError, match="must be one query"):
        load(sql=statement.format(folder=tmp_path / "written"))
    assert spark.catalog.tableExists("kept")
    assert spark.sql("set").collect() == settings
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize(
    "query",
    [
        "-- drop; it\nwith t as (select 1 src, 2 dst) select * from t; -- done",
        "/* a */ (select 1 src, 2 dst, ';' note);\n",
        "values (1, 2)",
        "from values (1, 2) t(src, dst) select *",
    ],
)
def test_every_form_of_query_runs(spark, load, query):
    assert rows_of(load(sql=query)) == [(1, 2, 1)]
    assert not spark.catalog.tableExists("amble")
