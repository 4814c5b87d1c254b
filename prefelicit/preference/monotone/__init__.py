"""Keeping the utility monotonic in some features: for every user, context and value."""
