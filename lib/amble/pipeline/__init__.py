"""A run: stages that call `api` and leave their results, then checks and publishing."""
