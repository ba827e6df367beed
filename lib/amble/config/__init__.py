"""Validated settings. Light enough for a DAG to import."""

from amble.config.loading import load
from amble.config.pipeline import Config, Settings

__all__ = ["Config", "Settings", "load"]
