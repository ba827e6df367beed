"""DeepWalk (Perozzi, Al-Rfou, Skiena 2014): skip-gram on walks by P = D⁻¹A."""

from amble.embedding.skipgram import fit, memory, one_process, sent_width

__all__ = ["fit", "memory", "one_process", "sent_width"]
