"""How Airflow runs a pipeline."""

from amble.config.section import Section


class AirflowSettings(Section):
    """The pipeline's DAG."""
