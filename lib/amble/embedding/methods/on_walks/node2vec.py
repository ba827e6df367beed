"""node2vec (Grover, Leskovec 2016): skip-gram on walks that `walks.p` and `walks.q` bias."""

from amble.embedding.skipgram import fit, memory, one_process, sent_width

__all__ = ["fit", "memory", "one_process", "sent_width"]
