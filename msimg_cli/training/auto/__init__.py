"""The parts of `--backbone auto`: its candidates, their model, and how they are weighed."""
