"""Validated settings, and the stages that they call for. Light enough for a DAG to import."""

from amble.config.loading import load
from amble.config.pipeline import Config, Settings
from amble.config.stages import Stage, stages

__all__ = ["Config", "Settings", "Stage", "load", "stages"]
