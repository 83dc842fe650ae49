"""Learning from few samples with what earlier data taught: transfer and cumulative learning."""
