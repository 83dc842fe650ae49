"""Files: reading and writing them, and putting outputs safely in place."""
