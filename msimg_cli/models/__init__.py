"""A model folder, and running it. Nothing here imports torch or scikit-learn."""
