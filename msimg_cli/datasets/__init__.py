"""Folders of binned samples, and reading them."""
