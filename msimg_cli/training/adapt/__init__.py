"""`msimg adapt`: a model updated from a few labelled samples, without its training data."""
