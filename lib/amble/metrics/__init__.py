"""Splits and scores, on plain arrays."""
