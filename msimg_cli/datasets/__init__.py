"""Folders of binned samples: building, storing and reading them."""
