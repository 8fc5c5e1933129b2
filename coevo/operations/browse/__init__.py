"""A run's records, read for the viewer. Every query is bounded, so a page is as quick on a long run as on a short."""
