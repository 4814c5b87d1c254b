"""The answer store and the HTTP API. Nothing is imported here, so that commands start quickly."""
