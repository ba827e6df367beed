"""Items for users, by Adsorption on the user–item graph."""

from amble.items.interactions import InteractionTables
from amble.items.recommending import Recommended, recommend

__all__ = ["InteractionTables", "Recommended", "recommend"]
