"""File systems, and the files that tasks leave for one another."""

from amble.storage.folder import Folder

__all__ = ["Folder"]
