"""Benchmarks. Each takes the path of its data."""
