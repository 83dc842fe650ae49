"""MSIMG: from a run to a stack of patches."""
