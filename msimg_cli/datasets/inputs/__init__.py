"""From INPUT arguments to the samples that they name, before any is binned."""
