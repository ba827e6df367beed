"""Adsorption (Baluja et al. 2008): labels spread from seeds along the edges."""

from amble.adsorption.labelling import Labelling, label, memory

__all__ = ["Labelling", "label", "memory"]
