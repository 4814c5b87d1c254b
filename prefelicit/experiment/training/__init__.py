"""The steps of `prefelicit train`: its settings, the roles of columns, and held-out figures."""
