"""Simulated samples for the demo, the tests and the benchmarks."""
