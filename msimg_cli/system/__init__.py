"""Files, locks, workers, limits and the console. Nothing here knows about mass spectrometry."""
