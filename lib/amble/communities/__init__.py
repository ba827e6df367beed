"""Communities: the Leiden algorithm's for users, and rougher ones to order the vertices by."""

from amble.communities.geography import LOOSE, ORDER_BYTES, Geography, geography, ordered
from amble.communities.leiden import Hierarchy, leiden, memory

__all__ = [
    "LOOSE",
    "ORDER_BYTES",
    "Geography",
    "Hierarchy",
    "geography",
    "leiden",
    "memory",
    "ordered",
]
