"""Sample sheets and tables of spectra, as people save them."""
