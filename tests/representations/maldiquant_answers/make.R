# Simulates eight spectra, and writes what MALDIquant (1.22) makes of them at each step.
# Run in this folder: Rscript make.R
suppressMessages(library(MALDIquant))
set.seed(1)
save <- function(name, table) write.csv(signif(table, 11), gzfile(paste0(name, ".csv.gz")), row.names = FALSE)
listed <- function(peaks) do.call(rbind, lapply(seq_along(peaks), function(i)
  cbind(spectrum = i - 1, mz = mass(peaks[[i]]), height = intensity(peaks[[i]]))))

mz <- round(seq(sqrt(2000), sqrt(4000), length.out = 2000)^2, 3)
centres <- seq(2150, 3850, length.out = 14) + runif(14, -20, 20)
counts <- sapply(1:8, function(i) {
  shown <- c(rep(TRUE, 10), runif(4) < 0.6)[c(1, 11, 2:4, 12, 5:7, 13, 8, 14, 9:10)]
  drifted <- centres * (1 + runif(1, -6e-4, 6e-4) + runif(1, -4e-4, 4e-4) * (centres - 3000) / 1000)
  signal <- colSums(shown * runif(14, 300, 9000) * exp(-outer(drifted, mz, "-")^2 / (2 * 2.5^2)))
  rpois(length(mz), runif(1, 0.5, 2) * (signal + 40 + 900 * exp(-(mz - 2000) / 500)))
})
counts[1:3, 1] <- c(0, 0.5, 9000)  # logarithms that are undefined or negative, and a peak near the end
counts[700:701, 2] <- 20000
save("spectra", cbind(mz, counts))

spectra <- lapply(1:8, function(i) createMassSpectrum(mz, counts[, i]))
logged <- suppressWarnings(transformIntensity(spectra, method = "log"))
flat <- removeBaseline(logged, method = "SNIP", iterations = 100)
scaled <- calibrateIntensity(flat, method = "TIC")
save("first_steps", sapply(list(log = logged, snip = flat, tic = scaled), function(step) intensity(step[[1]])))

detect <- function(x, snr) detectPeaks(x, method = "MAD", halfWindowSize = 5, SNR = snr)
weak <- detect(scaled, 2)
save("peaks_snr2", listed(weak))
reference <- referencePeaks(weak, method = "strict", minFrequency = 0.9, tolerance = 0.002)
save("reference", cbind(mz = mass(reference)))
warping <- determineWarpingFunctions(weak, reference, tolerance = 0.002, method = "cubic")
strong <- detect(warpMassSpectra(scaled, warping), 3)
save("peaks_warped", listed(strong))
table <- intensityMatrix(binPeaks(strong, method = "strict", tolerance = 0.002))
table[is.na(table)] <- 0
save("peak_table", unname(cbind(as.numeric(colnames(table)), t(table))))
