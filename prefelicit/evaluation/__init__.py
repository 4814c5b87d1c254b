"""Metrics and splitters."""
