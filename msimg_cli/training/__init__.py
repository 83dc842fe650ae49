"""Learners: what turns training samples into a fitted model."""
