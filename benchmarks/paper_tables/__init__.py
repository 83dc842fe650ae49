"""The experiments behind papers.py."""
