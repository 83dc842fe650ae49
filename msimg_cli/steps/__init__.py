"""From a sample to a model's input: the chain of steps, and the signal processing that steps share."""
