"""amble's DAGs and operators. Whatever is heavy is imported only once a task runs."""
