"""Benchmarks, and the simulated endpoint that they and the tests share."""
