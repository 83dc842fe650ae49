"""Answering the files that an instrument writes into a folder."""
