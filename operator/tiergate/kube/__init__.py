"""A small Kubernetes runtime, with no gate rules in it."""
