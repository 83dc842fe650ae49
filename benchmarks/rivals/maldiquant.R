# The five-step chain in MALDIquant. Usage: Rscript maldiquant.R SPECTRA.bin POINTS RESULT.bin
# SPECTRA.bin holds doubles: the axis, then each spectrum. RESULT.bin gets the chain's wall and CPU
# seconds, then the peak table, one spectrum after another.
suppressMessages(library(MALDIquant))
arguments <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
spectra <- lapply(2:ncol(values), function(i) createMassSpectrum(values[, 1], values[, i]))

spent <- system.time(suppressWarnings({
  spectra <- transformIntensity(spectra, method = "log")
  spectra <- removeBaseline(spectra, method = "SNIP", iterations = 100)
  spectra <- calibrateIntensity(spectra, method = "TIC")
  spectra <- alignSpectra(spectra, halfWindowSize = 5, SNR = 2, tolerance = 0.002, warpingMethod = "cubic")
  peaks <- detectPeaks(spectra, method = "MAD", halfWindowSize = 5, SNR = 3)
  table <- intensityMatrix(binPeaks(peaks, method = "strict", tolerance = 0.002))
  table[is.na(table)] <- 0
}))
writeBin(c(spent[["elapsed"]], spent[["user.self"]] + spent[["sys.self"]], t(table)), arguments[3])
