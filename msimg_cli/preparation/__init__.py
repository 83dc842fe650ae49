"""From a sample to a model's input."""
