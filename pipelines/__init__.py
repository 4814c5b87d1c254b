"""The papers' experiments. Run one with `python -m pipelines.<name>`."""
