"""Word2Vec on walks, with two trainers behind one interface."""

from amble.embedding.skipgram.fitting import fit, memory, one_process, sent_width

__all__ = ["fit", "memory", "one_process", "sent_width"]
