"""Raw files to `Scans`."""
