"""Where models come from and go to: the catalogue, and a Hugging Face hub."""
