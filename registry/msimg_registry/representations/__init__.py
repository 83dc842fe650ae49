"""Ways to turn a sample into a model's input."""
