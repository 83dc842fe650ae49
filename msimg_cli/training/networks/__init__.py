"""Training a neural network with torch."""
