"""Answering for new samples. Nothing here imports torch or scikit-learn."""
