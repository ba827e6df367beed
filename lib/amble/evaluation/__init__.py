"""Scores for vectors, each beside a trivial baseline, on samples of bounded size."""
