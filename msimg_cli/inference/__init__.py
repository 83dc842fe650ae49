"""Model folders and prediction. Nothing here imports torch or scikit-learn."""
