"""The reconciler of one trial."""
