"""The built-in plugins. They register through entry points, as outside ones do."""
