"""A run's records, read for the viewer."""
