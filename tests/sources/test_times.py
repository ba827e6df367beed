from datetime import UTC, datetime

import pandas as pd
import pytest
from pyspark.sql import functions as F

from amble.errors import InputError
from tests.sources.contents import frame_of, rows_of

DAY = datetime(2023, 10, 5, tzinfo=UTC).timestamp()
TIME = DAY + 13 * 3600 + 30 * 60

SPELLINGS = {
    **dict.fromkeys(["2023-10-05", "2023/10/5", "20231005", "05.10.2023", "5-Oct-2023"], DAY),
    **dict.fromkeys(["October 5, 2023", "5 oct 2023"], DAY),
    **dict.fromkeys(["2023-10-05 13:30", "2023-10-05T13:30:00", "2023-10-05T13:30:00.000Z"], TIME),
    **dict.fromkeys(["2023-10-05T15:30:00+02:00", "2023-10-05 13:30:00 UTC"], TIME),
    **{f"{TIME * 1000**power:.0f}": TIME for power in range(4)},
    **dict.fromkeys(["05/10/2023", "2023-02-30", "2023-10", "13:30", "today", "45204", "1e30"]),
}


@pytest.fixture(autouse=True)
def far_from_utc(configure):
    configure({"spark.sql.session.timeZone": "Pacific/Auckland"})


def seconds(spark, snapshot):
    return dict(frame_of(snapshot, spark).select("item", F.unix_seconds("timestamp")).collect())


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_clear_spellings_are_read_in_utc_and_others_refused(spark, load, configure, ansi):
    configure({"spark.sql.ansi.enabled": ansi})
    text = "user|item|timestamp\n" + "".join(f"u|{time}|{time}\n" for time in SPELLINGS)
    snapshot = load(text, "interactions", max_bad_share=1)
    assert seconds(spark, snapshot) == {text: time for text, time in SPELLINGS.items() if time}
    assert all("`date_format`" in reject.reason for reject in snapshot.rejects(spark).collect())


@pytest.mark.parametrize(
    ("date_format", "text", "expected"),
    [
        ("dd/MM/yyyy HH:mm", "05/10/2023 13:30", TIME),
        ("excel", "45204.5625", TIME),
        ("epoch", "45204", 45204),
    ],
)
def test_a_date_format_settles_doubt(spark, load, date_format, text, expected):
    snapshot = load(f"user,item,date\nu,i,{text}\n", "interactions", date_format=date_format)
    assert seconds(spark, snapshot) == {"i": expected}


@pytest.mark.parametrize("unit", ["ns", "us"])
def test_a_typed_time_with_no_zone_is_utc(spark, load, tmp_path, unit):
    times = pd.to_datetime([TIME], unit="s").as_unit(unit)
    pd.DataFrame({"user": 1, "item": 2, "timestamp": times}).to_parquet(tmp_path / "i.parquet")
    assert seconds(spark, load(path=tmp_path / "i.parquet", kind="interactions")) == {2: TIME}


def test_later_rows_are_left_out_and_counted(spark, load):
    snapshot = load("src,dst,ts\na,b,2024-06-30 23:59:59\nb,c,2024-07-01\nc,d,\n")
    assert rows_of(snapshot) == [("a", "b", 1), ("c", "d", 1)]
    assert (snapshot.notes["late"], snapshot.rejected, snapshot.rejects(spark).count()) == (1, 0, 0)
    with pytest.raises(InputError, match="every row is later than 2024-06-30"):
        load("src,dst,ts\nb,c,2024-07-01\n")
