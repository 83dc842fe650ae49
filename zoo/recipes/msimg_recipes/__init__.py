"""How each entry of the built-in catalogue is trained. `msimg zoo build` runs these."""
