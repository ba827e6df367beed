import datetime

import pytest

from amble.config.inputs import Source
from amble.sources import read
from amble.storage.folder import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder.at(tmp_path / "work")


@pytest.fixture
def load(spark, tmp_path, folder):
    """Read a source, given by its settings or by the content of its file, on 2024-06-30."""

    def load(content=None, kind="edges", name="input.csv", max_bad_share=0, **settings):
        if content is not None:
            settings["path"] = tmp_path / name
            settings["path"].write_bytes(content.encode() if isinstance(content, str) else content)
        if "path" in settings:
            settings["path"] = str(settings["path"])
        source, date = Source.parse(settings), datetime.date(2024, 6, 30)
        return read(spark, source, kind, folder.fresh("s"), date=date, max_bad_share=max_bad_share)

    return load


@pytest.fixture
def configure(spark):
    """Change the session's settings for one test."""
    before = {}

    def configure(settings):
        for key, value in settings.items():
            before.setdefault(key, spark.conf.get(key))
            spark.conf.set(key, value)

    yield configure
    for key, value in before.items():
        spark.conf.set(key, value)
