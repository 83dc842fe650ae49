"""One module for each speed job, with `run(folder, large)`. Rivals' scripts are in `../rivals`."""
