"""Evals on a laptop or in CI: the operator's runner and rules, on manifests."""
