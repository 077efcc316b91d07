"""Real clusters and model servers for the tests, the demo and the benchmarks."""
