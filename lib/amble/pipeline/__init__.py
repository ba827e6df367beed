"""A run: stages that read tables, call `api` and leave their results; then checks and publishing."""
