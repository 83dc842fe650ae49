"""An example plugin for msimg. Each part has its own module, so that `predict` never imports torch."""
