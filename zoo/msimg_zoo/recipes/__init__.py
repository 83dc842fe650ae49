"""The recipes that run from an installed msimg, through `msimg zoo build`."""
