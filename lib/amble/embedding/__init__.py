"""Vertex embeddings: one module per method, and what they share."""
