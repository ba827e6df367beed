import pyarrow as pa
import pyarrow.parquet as pq

from amble.engine import Parquet, parquet
from tests.graphs import worker_in


def test_a_large_table_rolls_over_into_more_files(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "FILE_BYTES", 20_000)
    batches = [pa.table({"n": range(first, first + 1000)}) for first in range(0, 20_000, 1000)]
    written = Parquet.write(worker_in(tmp_path), batches)
    assert 1 < len(written.files) < len(batches)
    assert written.rows == 20_000
    found = pa.concat_tables(pq.read_table(tmp_path / name) for name in written.files)
    assert found["n"].to_pylist() == list(range(20_000))
