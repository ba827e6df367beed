"""The methods that learn from walks, which they get as `Training.corpus`."""
