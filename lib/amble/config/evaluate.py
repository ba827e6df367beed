"""What a run measures."""

from amble.config.section import Section


class EvaluateSettings(Section):
    """Scores for the vectors, published in `metrics`."""
