"""DP-Walker (Feng et al. 2018): skip-gram on walks that shun hubs."""

from amble.embedding.skipgram import fit, memory, one_process

__all__ = ["fit", "memory", "one_process"]
