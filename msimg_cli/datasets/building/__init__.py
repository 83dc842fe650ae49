"""Binning inputs onto an axis, for a dataset or for a prediction."""
