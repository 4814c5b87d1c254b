"""From tables to arrays: pairs, grades, bases, metrics, splitters and generators."""
