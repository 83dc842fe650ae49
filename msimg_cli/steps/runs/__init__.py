"""LC-MS runs as sparse time × m/z matrices."""
