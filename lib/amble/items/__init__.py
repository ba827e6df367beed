"""Items for users, by Adsorption on the user–item graph."""

from amble.items.interactions import Inputs
from amble.items.recommending import Recommended, recommend

__all__ = ["Inputs", "Recommended", "recommend"]
