"""Metrics, splitters and held-out tests."""
