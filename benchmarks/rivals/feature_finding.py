"""pyOpenMS's usual first step on one LC-MS run: mass traces, elution peaks, then features."""

import sys

import pyopenms as oms


def with_settings(algorithm, **settings):
    parameters = algorithm.getDefaults()
    for name, value in settings.items():
        parameters.setValue(name, value)
    algorithm.setParameters(parameters)
    return algorithm


run, features = oms.MSExperiment(), oms.FeatureMap()
oms.MzMLFile().load(sys.argv[1], run)
run.sortSpectra(True)
detection = with_settings(
    oms.MassTraceDetection(), mass_error_ppm=10.0, noise_threshold_int=float(sys.argv[2])
)
traces = detection.run(run, 0)
peaks = with_settings(oms.ElutionPeakDetection(), width_filtering="fixed").detectPeaks(traces)
finder = with_settings(
    oms.FeatureFindingMetabo(), isotope_filtering_model="none", remove_single_traces="true"
)
finder.run(peaks, features)
print(features.size())
