"""Builders of test input."""
