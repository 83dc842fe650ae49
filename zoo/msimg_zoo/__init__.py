"""The catalogue of pretrained models, and the small ones themselves."""
