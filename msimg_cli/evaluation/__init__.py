"""The one evaluation loop, with its splits, metrics and findings."""
