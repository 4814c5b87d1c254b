"""Functions of the features: the named bases and the adaptive search."""
