"""A published date as one HTML file that works offline."""

from amble.report.rendering import page

__all__ = ["page"]
