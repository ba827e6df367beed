"""Items for users, by Adsorption on the user–item graph."""

from amble.recommenders.items.log import Inputs
from amble.recommenders.items.program import Recommended, recommend

__all__ = ["Inputs", "Recommended", "recommend"]
