"""Operations on single spectra."""
